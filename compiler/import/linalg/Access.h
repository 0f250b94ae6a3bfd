// Reads a tensor at coordinates that depend on the positions of loops.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_ACCESS_H
#define OPWELD_COMPILER_IMPORT_LINALG_ACCESS_H

#include "expanders/Indexing.h"

#include <map>
#include <variant>

namespace opweld::imports {

using expanders::Axes;
using expanders::Tensor;
using expanders::TensorBuilder;
using gk::Shape;
using gk::Size;

/// The least and the greatest value of an index.
struct Extremes {
  Size low;
  Size high;
};

/// offset + Σ step·position over some axes of the loops.
struct Linear {
  Size offset;
  std::map<int64_t, int64_t> steps;

  Extremes extremes(llvm::ArrayRef<Size> extents) const;

  /// Nothing if that is not linear, or too large to be a coordinate.
  static std::optional<Linear> sum(const Linear &a, const Linear &b);
  static std::optional<Linear> product(const Linear &a, const Linear &b);
  /// `operands` are the dimensions and then the symbols of the expression's map.
  static std::optional<Linear> of(mlir::AffineExpr expression, llvm::ArrayRef<Linear> operands,
                                  unsigned dimensions);
};

/// A tensor holds i64, and broadcasts against the loops.
using Coordinate = std::variant<Linear, Tensor>;

/// 0, 1, 2, ... along one axis of the loops.
Tensor positionAlong(TensorBuilder &builder, llvm::ArrayRef<Size> extents, int64_t axis);

/// `expression` on tensors of i64, which are given as for `Linear::of`.
Tensor evaluate(TensorBuilder &builder, mlir::AffineExpr expression,
                llvm::ArrayRef<Tensor> operands, unsigned dimensions);

/// The element of `x` for each iteration. The result has an axis for each loop, of size 1 where
/// no coordinate varies. Linear coordinates make a view, and must lie inside `x`. Others make a
/// gather, which gives 0 outside.
Tensor readAt(Tensor x, llvm::ArrayRef<Coordinate> coordinates, llvm::ArrayRef<Size> extents);

/// The same, but all coordinates give 0 outside.
Tensor readPaddedAt(Tensor x, llvm::ArrayRef<Coordinate> coordinates, llvm::ArrayRef<Size> extents);

/// `around` with `x` over it, at `offsets`.
Tensor overlay(Tensor x, llvm::ArrayRef<Size> offsets, Tensor around);
/// `x` less what the negative constants among `margins` take away. Those become 0.
Tensor cropNegative(Tensor x, expanders::Margins &margins);

/// Moves axis k of `x` to axis `targets[k]` of a result with `rank` axes. Axes of size 1 are
/// dropped and added as needed, so their targets do not count.
Tensor placeAxes(Tensor x, llvm::ArrayRef<int64_t> targets, int64_t rank);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_ACCESS_H
