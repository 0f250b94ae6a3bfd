// What gathers and scatters share: how a tensor of indices names the parts of another tensor.

#ifndef OPWELD_EXPANDERS_COORDINATES_H
#define OPWELD_EXPANDERS_COORDINATES_H

#include "expanders/Indexing.h"

namespace opweld::expanders {

/// `x` with its first `count` axes as one.
Tensor asRows(Tensor x, int64_t count);
/// `x` as one row for each of `indices`, whose shape it must start with.
Tensor rowsAt(Tensor x, Tensor indices, llvm::ArrayRef<Size> row, const llvm::Twine &name);
/// `indices` in the shape of `rows`, which has a row for each.
Tensor alongRows(Tensor indices, Tensor rows);

/// Coordinates on the leading `depth` axes of a tensor, as positions in `asRows(x, depth)`.
struct Rows {
  Tensor indices;
  int64_t depth = 0;
};
/// The last axis of the i64 `coordinates` holds those of one row of a tensor of `shape`.
Rows rowsNamedBy(Tensor coordinates, llvm::ArrayRef<Size> shape);

/// The part of `whole` that `index` can reach: all along `dim`, and as much as it covers elsewhere.
Shape reachedShape(Tensor index, llvm::ArrayRef<Size> whole, int64_t dim);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_COORDINATES_H
