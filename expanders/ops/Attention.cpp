#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows attentionOps() { return {}; }

} // namespace opweld::expanders
