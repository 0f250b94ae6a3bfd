#include "expanders/MatrixProduct.h"

#include "expanders/BlockedFormats.h"
#include "expanders/Indexing.h"
#include "expanders/OpRow.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

Shape batchOf(Tensor x) { return x.sizes(axisRange(0, x.rank() - 2)); }

/// `x` with `sizes` in place of its last two.
Tensor withMatrixAs(Tensor x, ArrayRef<Size> sizes) {
  Shape shape = batchOf(x);
  shape.append(sizes.begin(), sizes.end());
  return reshape(x, shape);
}

bool batchesBroadcast(Tensor a, Tensor b) {
  Shape left = batchOf(a);
  Shape right = batchOf(b);
  return llvm::all_of(llvm::zip(llvm::reverse(left), llvm::reverse(right)), [&](auto sizes) {
    auto [one, other] = sizes;
    return one == 1 || other == 1 || a.builder().unify(one, other);
  });
}

} // namespace

Tensor transposed(Tensor x) {
  if (x.rank() < 2)
    return x.builder().fail("the shape {0} has no matrix to transpose", x.str());
  Axes order = x.axesFrom(0);
  std::swap(order.end()[-1], order.end()[-2]);
  return transpose(x, order);
}

Tensor padToTiles(Tensor matrix) {
  Shape shape = matrix.shape();
  for (Size &size : MutableArrayRef<Size>(shape).take_back(2))
    size = gk::alignUp(size, kTile);
  return toStored(pad(matrix, Shape(shape.size()), shape), kFractalNz, "the output");
}

Tensor matrixProduct(Tensor a, Tensor b, StringRef format) {
  TensorBuilder &builder = a.builder();
  if (builder.failed() || a.rank() < 2 || b.rank() < 2)
    return builder.fail("the shapes {0} and {1} must both have rank 2 or more", a.str(), b.str());
  Size m = a.count(a.rank() - 2);
  Size k = a.count(a.rank() - 1);
  Size n = b.count(b.rank() - 1);
  if (!builder.unify(k, b.count(b.rank() - 2)))
    return builder.fail("the shapes {0} and {1}, after any transposes, differ in the summed size",
                        a.str(), b.str());
  if (!batchesBroadcast(a, b))
    return builder.fail("the batch axes of the shapes {0} and {1} do not broadcast", a.str(),
                        b.str());
  if (format != kFractalNz)
    return dot(withMatrixAs(a, {m, 1, k}), withMatrixAs(transposed(b), {1, n, k}), 1);
  Tensor rows = withMatrixAs(a, {1, gk::floorDiv(m, kTile), kTile, 1, k});
  Tensor columns = withMatrixAs(transposed(b), {gk::floorDiv(n, kTile), 1, 1, kTile, k});
  return toLogical(dot(rows, columns, 1), format, "the product");
}

} // namespace opweld::expanders
