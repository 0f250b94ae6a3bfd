#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows elementaryFunctionOps() { return {}; }

} // namespace opweld::expanders
