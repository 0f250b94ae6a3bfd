// The loop nests that a kernel body can run in, and what each demands of the body.

#ifndef OPWELD_IR_KERNEL_SCHEDULE_H
#define OPWELD_IR_KERNEL_SCHEDULE_H

#include "ir/kernel/Body.h"

namespace opweld::gk {

/// Every schedule is three loops, each counting through a list of axes. Vectors lie along `inner`,
/// and the iterations of `outer` are independent.
///
///   kind        middle               inner            reductions
///   Map         empty                                 none
///   Transpose   contiguous in some   contiguous in    none
///               operands             the others
///   Row         reduced              reduced          several passes; usable in the next
///   Split       reduced              reduced          one pass, then a combining step
///   Strip       reduced              kept             several passes; usable in the next
///   Column      reduced              kept             one pass, then a combining step
///   RowColumn   the rows             the columns      Row over `inner` and Column over `middle`
///   Contraction kept, of one operand kept, of the     one, over `depth`; then elementwise ops
///                                    other
///   Scan, Scatter, Segment, TopK:    the outer, along and inner axes of their `SerialNode`
struct Schedule {
  ScheduleKind kind = ScheduleKind::Map;
  AxisList outer, middle, inner;
  AxisList depth;

  /// Whether the results of `reduction` exist only in the combining step.
  bool isCombinedLater(const ReductionAxes &reduction) const;
};

inline bool hasCombiningStep(ScheduleKind kind) {
  return kind == ScheduleKind::Split || kind == ScheduleKind::Column ||
         kind == ScheduleKind::RowColumn;
}

/// Such a kernel stores nothing else, and no op can follow in it.
inline bool buildsItsResultInMemory(ScheduleKind kind) {
  return kind == ScheduleKind::Scatter || kind == ScheduleKind::TopK;
}

/// The launch in which a packed kernel ends.
inline int64_t lastLaunchOf(KernelOp kernel) {
  return kernel.getLaunchAttr().getInt() + hasCombiningStep(kernel.getSchedule());
}

/// The kinds that suit the directions of the body's reductions.
llvm::SmallVector<ScheduleKind, 2> candidateSchedules(const Body &body);

/// Assigns the axes of `body` to the loops of `kind`, for vectors of `lanes`, or says why the body
/// cannot run that way. Whatever it accepts, a back end can emit.
llvm::Expected<Schedule> arrange(const Body &body, ScheduleKind kind, int64_t lanes);

/// Whether a Transpose schedule turns the access at `index` through a tile.
bool isTurned(const Body &body, const Schedule &schedule, const Index &index);

/// For each node, the number of passes that must have ended before it is known. Reductions that
/// are combined later do not count.
llvm::SmallVector<unsigned> passesBefore(const Body &body, const Schedule &schedule);
/// The passes that the schedule makes over the whole space.
unsigned passCount(const Body &body, const Schedule &schedule);

/// Whether `map` is 2^x, which the back ends compute as an exponential.
bool isPowerOfTwo(const Body &body, const Node &map);

/// Roughly the instructions of a `MapNode`, for one vector.
unsigned instructionsOf(const Body &body, const Node &map);
/// Roughly the instructions that one run of the whole kernel takes.
double estimateInstructions(const Body &body, const Schedule &schedule, int64_t lanes);

/// A kernel op's body in the loops that its `schedule` attribute names.
struct ScheduledBody {
  Body body;
  Schedule schedule;
};
/// Reports a failure as an error at `kernel`.
mlir::FailureOr<ScheduledBody> scheduleOf(KernelOp kernel, int64_t lanes);

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_SCHEDULE_H
