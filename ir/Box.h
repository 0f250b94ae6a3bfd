// The elements of a tensor that a chain of views shows, or that an update replaces.

#ifndef OPWELD_IR_BOX_H
#define OPWELD_IR_BOX_H

#include "ir/Ops.h"

namespace opweld::gk {

/// The views of the sorts `Views` that lead to `value`, in order of definition.
template <typename... Views>
llvm::SmallVector<mlir::Operation *> viewsBefore(mlir::Value value) {
  llvm::SmallVector<mlir::Operation *> views;
  for (; mlir::isa_and_nonnull<Views...>(value.getDefiningOp());
       value = views.back()->getOperand(0))
    views.push_back(value.getDefiningOp());
  std::ranges::reverse(views);
  return views;
}

inline llvm::SmallVector<mlir::Operation *> allViewsBefore(mlir::Value value) {
  return viewsBefore<ReshapeOp, TransposeOp, SliceOp, BroadcastOp, UnpackOp>(value);
}

/// What one `gk.slice` takes from a tensor that has been reshaped to `frame`.
struct Box {
  struct Walk {
    int64_t axis = 0;
    Size size;
    int64_t step = 1;
  };

  /// A whole tensor.
  explicit Box(llvm::ArrayRef<Size> shape);
  /// What `update` may replace of its target.
  static Box writtenBy(UpdateOp update);
  /// A box of the tensor behind the views of `value` that has all its elements, and whether it is
  /// just those in their order.
  static std::pair<Box, bool> readBy(mlir::Value value);

  /// Each makes it the box of that view of itself.
  void slice(llvm::ArrayRef<Size> starts, llvm::ArrayRef<int64_t> axes,
             llvm::ArrayRef<int64_t> steps, llvm::ArrayRef<Size> sizes);
  void narrowTo(UpdateOp update);
  void transpose(llvm::ArrayRef<int64_t> permutation);
  /// These two give false, and change nothing, if the result is no box.
  bool reshape(llvm::ArrayRef<Size> shape);
  bool apply(mlir::Operation *view);

  Shape shape() const;
  llvm::SmallVector<int64_t> axes() const;
  llvm::SmallVector<int64_t> steps() const;

  /// For boxes of one tensor. Each is true only if it holds for all run-time sizes.
  bool isSameAs(const Box &other) const;
  bool avoids(const Box &other) const;

  /// At least one axis.
  Shape frame;
  Shape offsets;
  llvm::SmallVector<Walk, 4> walks;
};

} // namespace opweld::gk

#endif // OPWELD_IR_BOX_H
