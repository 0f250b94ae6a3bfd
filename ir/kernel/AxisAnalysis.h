// Finds one iteration space for a set of ops.

#ifndef OPWELD_IR_KERNEL_AXISANALYSIS_H
#define OPWELD_IR_KERNEL_AXISANALYSIS_H

#include "ir/Ops.h"
#include "ir/kernel/Index.h"

#include "llvm/Support/Error.h"

namespace opweld::gk {

/// The axes of a reduction's operand, each list in the operand's own order.
struct ReductionAxes {
  AxisList all;
  AxisList kept;
  AxisList reduced;
  /// The end of `reduced` that no kept axis follows. Empty if the last axis is kept.
  AxisList run;
};

/// A serial op's source is [outer, along, inner], and its result is [outer, results, inner].
struct SerialAxes {
  AxisList outer, along, results, inner;

  AxisList ofSource() const {
    return llvm::to_vector<4>(llvm::concat<const Axis>(outer, along, inner));
  }
  AxisList ofResult() const {
    return llvm::to_vector<4>(llvm::concat<const Axis>(outer, results, inner));
  }
};

struct IterationSpace {
  Shape extents;
  /// For each stored value, the axes that count through it.
  llvm::SmallVector<AxisList> stores;
  llvm::DenseMap<mlir::Operation *, ReductionAxes> reductions;
  /// Also for an update, whose values are [outer, along, inner].
  llvm::SmallDenseMap<mlir::Operation *, SerialAxes, 1> serials;
};

/// Ties together the dimensions that `computations` (in order of definition) pass from one to the
/// next, and where it does no harm, those of a tensor that they load twice. This only picks the
/// loops: what each load reads is derived from the ops, whatever the loops are.
llvm::Expected<IterationSpace> analyseAxes(llvm::ArrayRef<mlir::Operation *> computations,
                                           llvm::ArrayRef<mlir::Value> stored);

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_AXISANALYSIS_H
