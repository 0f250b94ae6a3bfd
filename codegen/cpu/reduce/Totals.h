// Trees of f64 totals, whose open nodes are in scratch memory.

#ifndef OPWELD_CODEGEN_CPU_REDUCE_TOTALS_H
#define OPWELD_CODEGEN_CPU_REDUCE_TOTALS_H

#include "codegen/common/Accumulator.h"
#include "codegen/common/SumTree.h"
#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// A tree for each of `sums`: of vectors if `hasLanes`, and else of scalars. If all the sums are
/// exact it has no levels, and only `SumTree::sum` may be used.
SumTree treeOfTotals(Emitter &e, llvm::ArrayRef<Accumulator> sums, bool hasLanes,
                     const gk::Size &levels);

/// The same with the caller's memory, which holds 8 bytes for each level, sum and lane.
SumTree treeOfTotalsAt(Emitter &e, llvm::ArrayRef<Accumulator> sums, bool hasLanes,
                       const Int &levels, const Pointer &memory);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_REDUCE_TOTALS_H
