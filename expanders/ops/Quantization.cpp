#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows quantizationOps() { return {}; }

} // namespace opweld::expanders
