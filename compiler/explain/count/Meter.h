// Runs a sample of one step's blocks in the simulator, and counts what they do.

#ifndef OPWELD_COMPILER_EXPLAIN_COUNT_METER_H
#define OPWELD_COMPILER_EXPLAIN_COUNT_METER_H

#include "compiler/explain/count/Counts.h"
#include "runtime/cuda/sim/Grid.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace opweld::count {

/// Is told of each load that steers the kernel, and says whether that memory has its true values.
using IsReady = llvm::function_ref<bool(uint64_t address)>;

/// Counts `blocks` of the grid's, from `firstBlock` on, and leaves memory as it was. Gives nothing
/// if it had to stop as something was not ready.
Result<std::optional<StepCounts>> countBlocks(cuda::sim::Grid grid, int64_t firstBlock,
                                              int64_t blocks, IsReady isReady);

} // namespace opweld::count

#endif // OPWELD_COMPILER_EXPLAIN_COUNT_METER_H
