// Functions on tensors that select, move or contract elements by position.

#ifndef OPWELD_EXPANDERS_INDEXING_H
#define OPWELD_EXPANDERS_INDEXING_H

#include "expanders/Requirement.h"

namespace opweld::expanders {

/// Makes each call check that `low` ≤ `high`, unless that is certain. False if it never holds.
/// A `Requirement` does the same with a message.
bool requireAtMost(TensorBuilder &builder, const Size &low, const Size &high);

/// 0, 1, 2, ... in i64, followed by `trailingAxes` axes of size 1.
Tensor iota(TensorBuilder &builder, const Size &size, int64_t trailingAxes = 0);
/// `size` as a scalar i64, exactly.
Tensor indexOf(TensorBuilder &builder, const Size &size);
/// `x` with `count` more axes of size 1 before `axis`.
Tensor insertAxes(Tensor x, int64_t axis, int64_t count = 1);

//===--- Slices. They fail, or make each call check, that they lie inside their source. ---===//

/// One axis of a slice: `size` elements, `step` apart along `axis` of the source.
struct Walk {
  int64_t axis = 0;
  Size size;
  int64_t step = 1;
};

/// Starts at `offsets` and has an axis for each walk. Two walks along one axis slide a window.
Tensor slice(Tensor x, llvm::ArrayRef<Size> offsets, llvm::ArrayRef<Walk> walks);
Tensor box(Tensor x, llvm::ArrayRef<Size> offsets, llvm::ArrayRef<Size> sizes);
/// Keeps the other axes whole.
Tensor sliceAlong(Tensor x, int64_t axis, const Size &offset, const Size &size, int64_t step = 1);
Tensor reverse(Tensor x, int64_t axis);

//===--- Moves ---===//

/// How many elements lie before and after each axis.
struct Margins {
  /// `pairs` holds the two counts for each axis from `firstAxis` on. Other axes have no margins.
  static Margins fromPairs(llvm::ArrayRef<int64_t> pairs, int64_t firstAxis, int64_t rank);
  /// `inner` with the margins.
  Shape around(llvm::ArrayRef<Size> inner) const;

  Shape before;
  Shape after;
};

/// `x` at `offsets` in a tensor of `shape`. The rest is `fill`, or zero if that is null.
Tensor pad(Tensor x, llvm::ArrayRef<Size> offsets, llvm::ArrayRef<Size> shape,
           mlir::TypedAttr fill = {});
/// Pads one axis with zeros, to `size`.
Tensor padAlong(Tensor x, int64_t axis, const Size &offset, const Size &size);
/// `x` repeated along each axis. `multiples` are not negative, and any that `x` has no axis for
/// come first.
Tensor tile(Tensor x, llvm::ArrayRef<Size> multiples);
/// One or more parts of one type, whose shapes differ only along `axis`.
Tensor concat(llvm::ArrayRef<Tensor> parts, int64_t axis);

/// `indices` in i64, where those that are negative or too large stay out of range.
Tensor asIndices(Tensor indices, const llvm::Twine &name);
/// The row-major position of `coordinates`, in i64, among `sizes`. Out of range if any of them is.
Tensor flatIndex(llvm::ArrayRef<Tensor> coordinates, llvm::ArrayRef<Size> sizes);
/// y[a, i, b] = x[a, indices[a, i, b], b], or 0 for an index out of range. `indices` has the rank
/// of `x`, and is broadcast along the other axes.
Tensor gather(Tensor x, Tensor indices, int64_t axis);
/// y[a, i..., b] = x[a, indices[i...], b], or 0 for an index out of range.
Tensor take(Tensor x, Tensor indices, int64_t axis);

//===--- Serial ops ---===//

/// Running sums.
Tensor scan(Tensor x, int64_t axis, bool isExclusive = false, bool isReversed = false);
Tensor scan(gk::ReduceKind kind, Tensor x, int64_t axis, bool isExclusive = false,
            bool isReversed = false);
/// Reduces x[a, i, b] into y[a, indices[a, i, b], b], where y has `size` elements along `axis`.
/// `indices` is broadcast to `x`, and those out of range are dropped.
Tensor scatter(gk::ReduceKind kind, Tensor x, Tensor indices, int64_t axis, const Size &size);
/// y[a, r, b] = Σ x[a, i, b] over begins[r] ≤ i < ends[r].
Tensor segmentSum(Tensor x, Tensor begins, Tensor ends, int64_t axis);
/// The positions of the `k` largest elements along the last axis, descending.
Tensor topK(Tensor x, const Size &k);

//===--- Contraction ---===//

/// Σ a·b over the last `reducedAxes` axes of the shape that both broadcast to, which are dropped.
/// 16-bit floats are widened, and so is the result.
Tensor dot(Tensor a, Tensor b, int64_t reducedAxes);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_INDEXING_H
