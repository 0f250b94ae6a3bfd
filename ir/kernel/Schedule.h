// The loops that a body runs in.

#ifndef OPWELD_IR_KERNEL_SCHEDULE_H
#define OPWELD_IR_KERNEL_SCHEDULE_H

#include "ir/kernel/Body.h"

namespace opweld::gk {

/// The reductions that threads share. Each leaves partial results in the workspace, and a
/// *combining step* in the next launch completes them and computes what depends on them.
enum class Deferred : uint8_t {
  None,
  All,
  /// Those across rows, in a body that completes others along each row.
  Columns
};

/// Each loop counts through a list of axes. The iterations of `outer` are independent, and vectors
/// lie along `inner`. LoopNests.h says what `middle` is for each kind of body.
struct Schedule {
  AxisList outer, middle, inner;
  /// What a contraction sums over.
  AxisList depth;
  Deferred deferred = Deferred::None;
  /// Whether the operands that are contiguous along `middle` go through a transposed tile.
  bool transposes = false;

  bool hasCombiningStep() const { return deferred != Deferred::None; }
  /// Whether the results of `reduction` exist only in the combining step.
  bool isCombinedLater(const ReductionAxes &reduction) const {
    return deferred == Deferred::All || (deferred == Deferred::Columns && reduction.run.empty());
  }
};

/// Whether the access at `index` goes through a transposed tile.
bool isTransposed(const Body &body, const Schedule &schedule, const Index &index);

/// A *sweep* goes once over the reduced loops. A softmax makes three over each row: for the
/// maximum, for the sum, and to store. This gives, for each node, the sweeps that must have ended
/// before it is known. Reductions that are combined later do not count.
llvm::SmallVector<unsigned> sweepsBefore(const Body &body, const Schedule &schedule);
unsigned sweepCount(const Body &body, const Schedule &schedule);

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_SCHEDULE_H
