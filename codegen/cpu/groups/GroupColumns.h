// Reduces the columns of a group of rows that lie end to end in scratch memory, in the order of
// `ir/SumOrder.h`.

#ifndef OPWELD_CODEGEN_CPU_GROUPS_GROUPCOLUMNS_H
#define OPWELD_CODEGEN_CPU_GROUPS_GROUPCOLUMNS_H

#include "codegen/cpu/groups/GroupReductions.h"

namespace opweld::codegen::cpu {

/// The blocks of rows that are in flight, to hide the latency of each one's sum.
constexpr int64_t kBlocksInFlight = 4;

/// Writes a partial for each column of each block of rows to `partials`.
void reduceColumnBlocks(Emitter &e, const Accumulator &accumulator, const LiftedRows &rows,
                        const Pointer &partials);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_GROUPS_GROUPCOLUMNS_H
