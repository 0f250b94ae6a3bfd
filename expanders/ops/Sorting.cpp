#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows sortingOps() { return {}; }

} // namespace opweld::expanders
