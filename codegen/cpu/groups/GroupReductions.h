// Reduces a group of rows that lie end to end in scratch memory, in the order of `ir/SumOrder.h`.

#ifndef OPWELD_CODEGEN_CPU_GROUPS_GROUPREDUCTIONS_H
#define OPWELD_CODEGEN_CPU_GROUPS_GROUPREDUCTIONS_H

#include "codegen/common/Accumulator.h"
#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

struct LiftedRows {
  /// Partials of one element each. The memory goes on for two vectors after `maxRows`.
  Pointer elements;
  Int count;
  /// A multiple of 16, and for columns of the rows of the blocks in flight.
  gk::Size maxRows;
  gk::Size length;
  /// Emits work to be done beside the reduction of `count` elements from `position` on.
  std::function<void(const Int &position, const Int &count)> progress;
};

/// The lanes that shuffles are cheapest within.
constexpr int64_t kQuarter = kLanes / 4;

/// Takes the first two steps of halving each vector of `partials`. What is left of a row reduces
/// as a row of its own does.
mlir::Value toQuarters(Emitter &e, const Accumulator &accumulator, mlir::Value partials);

/// Returns where the partial of each row is. A row is at most one block.
Pointer reduceRows(Emitter &e, const Accumulator &accumulator, const LiftedRows &rows);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_GROUPS_GROUPREDUCTIONS_H
