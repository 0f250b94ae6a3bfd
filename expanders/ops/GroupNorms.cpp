#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows groupNormOps() { return {}; }

} // namespace opweld::expanders
