#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows complexFunctionOps() { return {}; }

} // namespace opweld::expanders
