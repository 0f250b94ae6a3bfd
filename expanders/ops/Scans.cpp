#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows scanOps() { return {}; }

} // namespace opweld::expanders
