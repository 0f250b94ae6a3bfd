// Inputs to time a graph on.

#ifndef OPWELD_TOOLS_OPWELD_BENCH_RANDOMINPUTS_H
#define OPWELD_TOOLS_OPWELD_BENCH_RANDOMINPUTS_H

#include "tools/opweld/HostTensors.h"

namespace opweld::cli {

/// Floats have magnitudes in [1/8, 1). Those of scalars and updated inputs are positive, so that
/// an optimizer's state stays in the normal range over many steps. Integers are 0 to 7.
void fillRandomly(const Binding &binding, const HostTensors &tensors);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_BENCH_RANDOMINPUTS_H
