#include "expanders/ops/Families.h"

namespace opweld::expanders {

OpRows resamplingOps() { return {}; }

} // namespace opweld::expanders
