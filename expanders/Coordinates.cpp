#include "expanders/Coordinates.h"

using namespace mlir;

namespace opweld::expanders {

Tensor asRows(Tensor x, int64_t count) {
  Shape shape = x.sizes(x.axesFrom(count));
  shape.insert(shape.begin(), x.count(axisRange(0, count)));
  return reshape(x, shape);
}

Tensor rowsAt(Tensor x, Tensor indices, ArrayRef<Size> row, const Twine &name) {
  Shape shape = indices.shape();
  shape.append(row.begin(), row.end());
  return asRows(expectShape(x, shape, name, "a slice for each index"), indices.rank());
}

Tensor alongRows(Tensor indices, Tensor rows) {
  return broadcast(insertAxes(asRows(indices, indices.rank()), 1, rows.rank() - 1), rows.shape());
}

Rows rowsNamedBy(Tensor coordinates, ArrayRef<Size> shape) {
  TensorBuilder &builder = coordinates.builder();
  coordinates = atLeastVector(coordinates);
  int64_t last = coordinates.rank() - 1;
  Size depth = coordinates.count(last);
  if (builder.failed() || !depth.isConstant() || depth == 0 || depth.constant() > std::ssize(shape))
    return {builder.fail("indices has shape {0}, but its last size must lie between 1 and the rank "
                         "of x {1}",
                         coordinates.str(), gk::toString(shape))};
  Axes axes = axisRange(0, depth.constant());
  auto column = [&](int64_t k) { return dropAxes(sliceAlong(coordinates, last, k, 1), last); };
  return {flatIndex(llvm::map_to_vector(axes, column), shape.take_front(axes.size())),
          depth.constant()};
}

Shape reachedShape(Tensor index, ArrayRef<Size> whole, int64_t dim) {
  Shape shape = index.shape();
  bool fits = shape.size() == whole.size() && !index.builder().failed();
  if (fits)
    shape[dim] = whole[dim];
  Requirement inside(index.builder());
  inside.that(fits);
  for (auto [size, room] : llvm::zip(shape, whole))
    inside.atMost(size, room);
  inside.orRefuse("index has shape {0}, which does not fit into {1} on the axes besides {2}",
                  index.str(), gk::toString(whole), dim);
  return shape;
}

} // namespace opweld::expanders
