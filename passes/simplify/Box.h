// The elements of a tensor that a chain of views shows, or that an update replaces.

#ifndef OPWELD_PASSES_SIMPLIFY_BOX_H
#define OPWELD_PASSES_SIMPLIFY_BOX_H

#include "ir/Ops.h"

namespace opweld {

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
  using namespace gk;
  return viewsBefore<ReshapeOp, TransposeOp, SliceOp, BroadcastOp, UnpackOp>(value);
}

/// What one `gk.slice` takes from a tensor that has been reshaped to `frame`.
struct Box {
  struct Walk {
    int64_t axis = 0;
    gk::Size size;
    int64_t step = 1;
  };

  /// A whole tensor.
  explicit Box(llvm::ArrayRef<gk::Size> shape);
  /// What `update` may replace of its target.
  static Box writtenBy(gk::UpdateOp update);
  /// A box of the tensor behind the views of `value` that has all its elements, and whether it is
  /// just those in their order.
  static std::pair<Box, bool> readBy(mlir::Value value);

  /// Each makes it the box of that view of itself.
  void slice(llvm::ArrayRef<gk::Size> starts, llvm::ArrayRef<int64_t> axes,
             llvm::ArrayRef<int64_t> steps, llvm::ArrayRef<gk::Size> sizes);
  void narrowTo(gk::UpdateOp update);
  void transpose(llvm::ArrayRef<int64_t> permutation);
  /// These two give false, and change nothing, if the result is no box.
  bool reshape(llvm::ArrayRef<gk::Size> shape);
  bool apply(mlir::Operation *view);

  gk::Shape shape() const;
  llvm::SmallVector<int64_t> axes() const;
  llvm::SmallVector<int64_t> steps() const;

  /// For boxes of one tensor. Each is true only if it holds for all run-time sizes.
  bool isSameAs(const Box &other) const;
  bool avoids(const Box &other) const;

  /// At least one axis.
  gk::Shape frame;
  gk::Shape offsets;
  llvm::SmallVector<Walk, 4> walks;
};

} // namespace opweld

#endif // OPWELD_PASSES_SIMPLIFY_BOX_H
