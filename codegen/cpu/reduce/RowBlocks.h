// What the schedules share that reduce the middle loop in blocks of rows, with vectors along a kept
// axis. Partial results are laid out as [outer, block, inner].

#ifndef OPWELD_CODEGEN_CPU_REDUCE_ROWBLOCKS_H
#define OPWELD_CODEGEN_CPU_REDUCE_ROWBLOCKS_H

#include "codegen/cpu/reduce/SweepPlan.h"

namespace opweld::codegen::cpu {

gk::Size blockCount(const Emitter &e);
Range rowsOfBlock(Emitter &e, const Int &block);
/// Enters the outer loop for block `number`, counted over all of it, and returns the block's rows.
Range enterBlock(Emitter &e, const Int &number);

/// Emits the work of one row under the current vector, and returns the next partial results.
using RowStep = llvm::function_ref<Values(const Int &row, mlir::ValueRange partials)>;

/// Goes down `rows`, with the partial results in registers.
Values descend(Emitter &e, const Range &rows, mlir::ValueRange initial, RowStep step);
/// Goes down all rows, and defines the results of the sweep's reductions.
void descendInBlocks(Emitter &e, const Sweep &sweep, RowStep step);

/// Whether whole rows follow each other in all that is prefetched. The next ones can then be
/// fetched as they lie in memory, although they will be read column by column.
bool prefetchesWholeRows(const Emitter &e);

void clearPartials(Emitter &e, const Int &offset, const Range &columns);
/// The combining step.
gk::Size combineRowBlocks(Emitter &e);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_REDUCE_ROWBLOCKS_H
