// Neighbouring dimensions that a broadcast or a reduction treats alike count as one.

#ifndef OPWELD_IR_KERNEL_DIMENSIONGROUPS_H
#define OPWELD_IR_KERNEL_DIMENSIONGROUPS_H

#include "ir/Ops.h"

namespace opweld::gk {

/// Whether `op` rounds, so that its order matters.
inline bool dependsOnOrder(ReduceOp op) {
  return mlir::isa<mlir::FloatType>(elementOf(op)) &&
         (op.getKind() == ReduceKind::Sum || op.getKind() == ReduceKind::Prod);
}

/// The larger of two shapes, without its 1s, as alternating kept and collapsed groups.
struct DimensionGroups {
  Shape sizes;
  /// Whether the smaller shape has 1s, or nothing, in place of the group.
  llvm::SmallVector<bool> isCollapsed;

  DimensionGroups(llvm::ArrayRef<Size> larger, llvm::ArrayRef<Size> smaller) {
    size_t missing = larger.size() - smaller.size();
    for (auto [dim, size] : llvm::enumerate(larger))
      if (size != 1)
        append(size, dim < missing || smaller[dim - missing] == 1);
  }
  explicit DimensionGroups(BroadcastOp op)
      : DimensionGroups(shapeOf(op.getResult()), shapeOf(op.getSource())) {}
  /// With the 1s, which set the order of a sum as other sizes do. So a group may have the size 1.
  explicit DimensionGroups(ReduceOp op) {
    for (auto [dim, size] : llvm::enumerate(shapeOf(op.getSource())))
      append(size, llvm::is_contained(op.getAxes(), dim));
  }

private:
  void append(const Size &size, bool collapsed) {
    if (sizes.empty() || isCollapsed.back() != collapsed) {
      sizes.push_back(1);
      isCollapsed.push_back(collapsed);
    }
    sizes.back() *= size;
  }
};

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_DIMENSIONGROUPS_H
