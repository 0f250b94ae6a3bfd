#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows maskOps() { return {}; }

} // namespace opweld::expanders
