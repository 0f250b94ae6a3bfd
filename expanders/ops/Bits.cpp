#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows bitOps() { return {}; }

} // namespace opweld::expanders
