// TOSA's ops that rearrange or resample elements.

#include "compiler/import/linalg/Conditions.h"
#include "compiler/import/linalg/tosa/TosaOp.h"
#include "expanders/Update.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

using enum Takes;

/// In the shape of a reshape or a slice, MLIR takes it for a size that follows from the others.
constexpr int64_t kInferred = -1;

Shape requireCounts(const TosaOp &op, ArrayRef<int64_t> numbers, const char *name) {
  for (int64_t number : numbers)
    if (number < 0)
      op.builder.decline("{0} holds {1}, but must not be negative", name, number);
  return llvm::to_vector_of<Size, 4>(numbers);
}

Tensor reshapeTo(const TosaOp &op) {
  SmallVector<int64_t> numbers = op.shape(1, std::ssize(op.resultSizes()));
  size_t inferred = llvm::find(numbers, kInferred) - numbers.begin();
  if (inferred < numbers.size())
    numbers[inferred] = 1;
  Shape shape = requireCounts(op, numbers, "shape");
  if (inferred < numbers.size())
    shape[inferred] = gk::floorDiv(op[0].count(), gk::product(shape));
  return reshape(op[0], shape);
}

Tensor sliceOf(const TosaOp &op) {
  Shape starts = requireCounts(op, op.shape(1, op[0].rank()), "start");
  Shape sizes = op[0].shape();
  for (auto [size, start, given] : llvm::zip(sizes, starts, op.shape(2, op[0].rank())))
    size = given == kInferred ? size - start : given;
  return box(op[0], starts, sizes);
}

Tensor padded(const TosaOp &op) {
  SmallVector<int64_t> pairs = op.shape(1, 2 * op[0].rank());
  requireCounts(op, pairs, "padding");
  Margins margins = Margins::fromPairs(pairs, 0, op[0].rank());
  Tensor fill = castTo(op.scalar(2), op[0].element());
  return overlay(op[0], margins.before, broadcast(fill, margins.around(op[0].shape())));
}

Tensor tiled(const TosaOp &op) {
  return tile(op[0], requireCounts(op, op.shape(1, op[0].rank()), "multiples"));
}

Tensor permute(const TosaOp &op) {
  SmallVector<int64_t> order = op.integers("perms", 0);
  if (!std::ranges::is_permutation(order, op[0].axesFrom(0)))
    return op.builder.fail("perms must name each axis of the shape {0} once", op[0].str());
  return transpose(op[0], order);
}

/// The indices [N, W] into the rows of the values [N, K, C], as [N, W, 1].
Tensor rowIndices(const TosaOp &op) {
  Shape shape = {op[0].count({0}), op[1].count({1})};
  return insertAxes(expectShape(asIndices(op[1], "indices"), shape, "indices", "values"), 2);
}

Tensor gatherRows(const TosaOp &op) { return gather(op[0], rowIndices(op), 1); }

Tensor scatterRows(const TosaOp &op) {
  Tensor indices = rowIndices(op);
  op.importer.forbid(isOutside(indices, op[0].count({1})), "an index is out of range");
  Shape shape = {op[0].count({0}), op[1].count({1}), op[0].count({2})};
  Tensor rows = expectShape(op[2], shape, "the input", "a row for each index");
  return update(op[0], rows, Shape(3), {{0, shape[0]}, {1, op[0].count({1})}, {2, shape[2]}},
                Positions{broadcast(indices, shape), 1});
}

/// Resizes axis 1 or 2. Element i of the result lies at (i·down + offset)/up in `x`. Integers are
/// interpolated with whole weights, and so come out `up` times as large.
Tensor resizeAxis(const TosaOp &op, Tensor x, int64_t axis) {
  TensorBuilder &builder = op.builder;
  SmallVector<int64_t> scale = op.shape(1, 4);
  int64_t up = scale[2 * axis - 2];
  int64_t down = scale[2 * axis - 1];
  int64_t offset = op.shape(2, 2)[axis - 1];
  Size size = op[0].count({axis});
  Size span = (size - 1) * up - offset + op.shape(3, 2)[axis - 1];
  Size count = gk::floorDiv(span, down) + 1;
  // MLIR lets a single element stretch to any size.
  if (size == 1)
    count = op.resultSizes()[axis].value_or(count);
  if (up < 1 || down < 1 || !requireAtMost(builder, 0, count))
    return builder.fail("the scale and the size of the result must be positive");

  Tensor unit = indexOf(builder, up);
  Tensor position = iota(builder, count) * indexOf(builder, down) + indexOf(builder, offset);
  Tensor below = map(gk::MapKind::FloorDiv, {position, unit});
  Tensor rest = position - below * unit;
  auto at = [&](Tensor index) {
    return take(x, minimum(maximum(index, 0), indexOf(builder, size - 1)), axis);
  };
  if (!op.isBilinear())
    return at(select(rest * 2 < unit, below, below + 1));
  Tensor weight = castTo(insertAxes(rest, 1, 3 - axis), x.element());
  Tensor whole = castTo(unit, x.element());
  if (isFloat(op.element)) {
    weight = weight / whole;
    whole = 1;
  }
  return at(below) * (whole - weight) + at(below + 1) * weight;
}

Tensor resize(const TosaOp &op) {
  Type input = op[0].element();
  if (isFloat(input) != isFloat(op.element) || (op.isBilinear() && isBool(op.element)))
    return op.builder.decline("resizing {0} to {1} is not supported", nameOf(input),
                              nameOf(op.element));
  Tensor x = castTo(op[0], op.isBilinear() ? sumType(input, op.element) : input);
  return castTo(resizeAxis(op, resizeAxis(op, x, 1), 2), op.element);
}

constexpr TosaRow kRows[] = {
    {"concat", Any, [](const TosaOp &op) { return concat(op.operands, op.axis()); }},
    {"gather", Any, gatherRows},
    {"pad", Any, padded},
    {"reshape", Any, reshapeTo},
    {"resize", Any, resize},
    {"reverse", Any, [](const TosaOp &op) { return reverse(op[0], op.axis()); }},
    {"scatter", Any, scatterRows},
    {"slice", Any, sliceOf},
    {"tile", Any, tiled},
    {"transpose", Any, permute},
};

} // namespace

ArrayRef<TosaRow> tosaMoveOps() { return kRows; }

} // namespace opweld::imports
