#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows recurrenceOps() { return {}; }

} // namespace opweld::expanders
