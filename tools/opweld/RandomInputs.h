// Inputs to time or check a graph on.

#ifndef OPWELD_TOOLS_OPWELD_RANDOMINPUTS_H
#define OPWELD_TOOLS_OPWELD_RANDOMINPUTS_H

#include "tools/opweld/InputFiles.h"

namespace opweld::cli {

/// `sizes` has a value for each symbol, of which the user gave the first `given`.
///
/// Floats have magnitudes in [1/8, 1). Those of scalars and updated inputs are positive, so that
/// an optimizer's state stays in the normal range over many steps. Integers are 0 to 7.
Result<BoundTensors> randomInputs(const Module &loaded, std::vector<int64_t> sizes, size_t given);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_RANDOMINPUTS_H
