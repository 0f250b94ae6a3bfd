// The loops that each kind of body needs on any target, or why its ops cannot share loops.
// Schedulers start from these.

#ifndef OPWELD_IR_KERNEL_LOOPNESTS_H
#define OPWELD_IR_KERNEL_LOOPNESTS_H

#include "ir/kernel/Schedule.h"

namespace opweld::gk {

/// A side of a transposed tile gains little from more axes once it is this long.
constexpr int64_t kLongEnoughSide = 64;

/// `middle` has the axes that some operand is contiguous in and the first result is not. The others
/// are in `outer`, for the caller to move the last of them to `inner`.
llvm::Expected<Schedule> transposeLoops(const Body &body);

///   body             outer               middle             inner
///   Rows             kept                the other reduced  the reduced run at the end
///   Columns          kept                reduced            empty, as for `transposeLoops`
///   RowsAndColumns   kept by all         the rows           the columns
llvm::Expected<Schedule> reductionLoops(const Body &body, Deferred deferred);

/// `middle` and `inner` are the kept axes of one operand each, and `outer` those of both.
llvm::Expected<Schedule> contractionLoops(const Body &body);

/// The outer, along and inner axes of the body's `SerialNode`.
llvm::Expected<Schedule> serialLoops(const Body &body);

/// `middle` is the update's ordered axes, `inner` what follows them, or else its last axis.
llvm::Expected<Schedule> updateLoops(const Body &body);

/// A value is stored once for each point of the space, or once for each result of a reduction.
llvm::Error checkStores(const Body &body);
/// What is combined later can feed only values that are stored once for each of its results.
llvm::Error checkCombiningStep(const Body &body, const Schedule &schedule);

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_LOOPNESTS_H
