#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows scatterOps() { return {}; }

} // namespace opweld::expanders
