// The ops that read or add at positions that a tensor gives. One out of range reads zero and adds
// nothing.

#include "expanders/ElementTypes.h"
#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

using gk::ReduceKind;

/// `x` with its first `count` axes as one.
Tensor asRows(Tensor x, int64_t count) {
  Shape shape = x.sizes(x.axesFrom(count));
  shape.insert(shape.begin(), x.count(axisRange(0, count)));
  return reshape(x, shape);
}

/// `x` as one row for each of `indices`, whose shape it must start with.
Tensor rowsAt(Tensor x, Tensor indices, ArrayRef<Size> row, const Twine &name) {
  Shape shape = indices.shape();
  shape.append(row.begin(), row.end());
  return asRows(expectShape(x, shape, name, "a slice for each index"), indices.rank());
}

/// `count` rows, each the sum of those of `rows` whose index names it.
Tensor sumRows(Tensor rows, Tensor indices, const Size &count) {
  return scatter(ReduceKind::Sum, rows,
                 insertAxes(asRows(indices, indices.rank()), 1, rows.rank() - 1), 0, count);
}

Results gatherOp(OpCall &op) {
  Tensor x = atLeastVector(op.input(0));
  if (op.integer("batch_dims") != 0)
    return op.decline("batch_dims is {0}, but only 0 is supported", op.integer("batch_dims"));
  return {take(x, asIndices(op.input(1), "input 1 (indices)"), op.axis("axis", x))};
}

/// Coordinates on the leading `depth` axes of a tensor, as positions in `asRows(x, depth)`.
struct Rows {
  Tensor indices;
  int64_t depth = 0;
};

Rows rowsNamedBy(Tensor coordinates, Tensor x) {
  TensorBuilder &builder = x.builder();
  coordinates = asIndices(atLeastVector(coordinates), "input 1 (indices)");
  int64_t last = coordinates.rank() - 1;
  Size depth = coordinates.count(last);
  if (builder.failed() || !depth.isConstant() || depth == 0 || depth.constant() > x.rank())
    return {builder.fail("indices has shape {0}, but its last size must lie between 1 and the rank "
                         "of x {1}",
                         coordinates.str(), x.str())};
  Axes axes = axisRange(0, depth.constant());
  auto column = [&](int64_t k) { return dropAxes(sliceAlong(coordinates, last, k, 1), last); };
  return {flatIndex(llvm::map_to_vector(axes, column), x.sizes(axes)), depth.constant()};
}

Results gatherNd(OpCall &op) {
  Tensor x = atLeastVector(op.input(0));
  auto [indices, depth] = rowsNamedBy(op.input(1), x);
  return {take(asRows(x, depth), indices, 0)};
}

/// Subtracting the negated updates leaves an untouched −0 as it is.
Results tensorScatterAdd(OpCall &op) {
  Type element =
      sumType(promote(op.input(0).element(), op.input(2).element()), op.declared().element);
  Tensor x = castTo(atLeastVector(op.input(0)), element);
  auto [indices, depth] = rowsNamedBy(op.input(1), x);
  Tensor updates =
      rowsAt(-castTo(op.input(2), element), indices, x.sizes(x.axesFrom(depth)), "updates");
  return {x - reshape(sumRows(updates, indices, x.count(axisRange(0, depth))), x.shape())};
}

Results unsortedSegmentSum(OpCall &op) {
  Tensor x = castTo(op.input(0), sumType(op.input(0).element(), op.declared().element));
  Tensor ids = asIndices(op.input(1), "input 1 (ids)");
  int64_t count = op.integer("num_segments");
  if (count < 0)
    return op.refuse("num_segments is {0}, but must not be negative", count);
  return {sumRows(rowsAt(x, ids, x.sizes(x.axesFrom(ids.rank())), "x"), ids, count)};
}

Results cumulativeSum(OpCall &op) {
  Tensor x = atLeastVector(op.input(0));
  int64_t axis = op.axis("axis", x);
  x = castTo(x, sumType(x.element(), op.declared().element));
  return {scan(x, axis, op.flag("exclusive"), op.flag("reverse"))};
}

/// The part of `whole` that `index` can reach: all along `dim`, and as much as it covers elsewhere.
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

Results gatherD(OpCall &op) {
  Tensor x = op.input(0);
  Tensor index = asIndices(op.inputs().back(), "the input index");
  int64_t dim = op.axis("dim", index);
  return {gather(box(x, Shape(x.rank()), reachedShape(index, x.shape(), dim)), index, dim)};
}

/// The last two inputs are index and dy.
Results scatterInto(const OpCall &op, ArrayRef<Size> shape) {
  Tensor index = asIndices(op.inputs().end()[-2], "the input index");
  Tensor dy = expectShape(op.inputs().back(), index.shape(), "dy", "matching index");
  int64_t dim = op.axis("dim", index);
  reachedShape(index, shape, dim);
  if (op.builder.failed())
    return {};
  return {pad(scatter(ReduceKind::Sum, dy, index, dim, shape[dim]), Shape(shape.size()), shape)};
}

Results gatherDGrad(OpCall &op) {
  Integers shape = op.integers("shape");
  if (llvm::any_of(shape, [](int64_t size) { return size < 0; }))
    return op.refuse("the attr shape must hold sizes from 0 up");
  return scatterInto(op, Shape(shape.begin(), shape.end()));
}

Results gatherDGradV2(OpCall &op) { return scatterInto(op, op.input(0).shape()); }

/// The last write wins, so each row is the one with the highest position among those that name it.
Results dynamicStitch(OpCall &op) {
  size_t count = op.inputs().size() / 2;
  if (op.inputs().size() % 2 != 0)
    return op.refuse("it takes n index inputs and then n data inputs, not {0} in all",
                     op.inputs().size());
  if (op.declared().shape.empty() || !op.declared().shape.front())
    return op.refuse("the output is declared with shape {0}, but must say how many rows it has",
                     op.declared().str());
  Tensor first = op.input(count);
  Shape row = first.sizes(first.axesFrom(op.input(0).rank()));
  Results indices;
  Results data;
  for (auto [k, index] : llvm::enumerate(op.inputs().take_front(count))) {
    if (!index.element().isSignlessInteger(32))
      return op.refuse("input {0} is {1}, but must be int32", k, nameOf(index.element()));
    indices.push_back(asRows(index, index.rank()));
    data.push_back(rowsAt(op.input(count + k), index, row, "input " + Twine(count + k)));
  }
  Tensor targets = asIndices(concat(indices, 0), "an index");
  Tensor positions = iota(op.builder, targets.count());
  Tensor winners = scatter(ReduceKind::Max, positions, targets, 0, *op.declared().shape.front());
  return {take(concat(data, 0), winners, 0)};
}

Results topKOp(OpCall &op) {
  Tensor x = op.input(0);
  Tensor positions = topK(x, op.integer("k"));
  if (op.builder.failed())
    return {};
  return {gather(x, positions, x.rank() - 1), castTo(positions, op.builder.ops.getI32Type())};
}

} // namespace

// NOLINTNEXTLINE(readability-function-size): a table.
OpRows gatherOps() {
  using enum Operand::Trait;
  using enum AttrType;
  return {
      {.names = {"Gather"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"indices"}, {"axis", Setting}},
       .attrs = {{"axis", Integer}, {"batch_dims", Integer, int64_t(0)}},
       .expand = gatherOp,
       .summary = "The slices of x at indices along axis; zeros for an index out of range",
       .fusion = Fusion::Index},
      {.names = {"GatherNd"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"indices"}},
       .expand = gatherNd,
       .summary = "The slices of x at the coordinates in the last axis of indices, or zeros",
       .fusion = Fusion::Index},
      {.names = {"TensorScatterAdd"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"indices"}, {"updates", ByParts}},
       .expand = tensorScatterAdd,
       .summary = "A copy of x with updates added at the coordinates in the last axis of indices",
       .fusion = Fusion::Serial},
      {.names = {"UnsortedSegmentSum"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"ids"}, {"num_segments", Setting}},
       .attrs = {{"num_segments", Integer}},
       .expand = unsortedSegmentSum,
       .summary = "Row s sums the slices of x whose id is s; an id out of range is dropped",
       .fusion = Fusion::Serial},
      {.names = {"CumSum"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"axis", Setting}},
       .attrs = {{"axis", Integer}, {"exclusive", Flag, false}, {"reverse", Flag, false}},
       .expand = cumulativeSum,
       .summary = "The running sum along axis",
       .fusion = Fusion::Serial},
      {.names = {"GatherD"},
       .inputs = {{"x", OwnType | ByParts}, {"dim", Setting}, {"index", OwnType}},
       .attrs = {{"dim", Integer}},
       .outputs = {{"y", OwnType}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = gatherD,
       .summary = "x at each position of index, with the coordinate along dim replaced by index",
       .fusion = Fusion::Index,
       .isExpandable = false},
      {.names = {"GatherDGrad"},
       .inputs = {{"index", OwnType}, {"dy"}},
       .attrs = {{"dim", Integer}, {"shape", Integers}},
       .outputs = {{"dx"}},
       .mainInput = 1,
       .types = gk::Domain::Number,
       .formats = {kDefaultFormat},
       .expand = gatherDGrad,
       .summary = "The adjoint of GatherD: zeros of shape, with dy added in",
       .fusion = Fusion::Serial,
       .isExpandable = false},
      {.names = {"GatherDGradV2"},
       .inputs = {{"x"}, {"dim", Setting}, {"index", OwnType}, {"dy"}},
       .attrs = {{"dim", Integer}},
       .outputs = {{"dx"}},
       .types = gk::Domain::Number,
       .formats = {kDefaultFormat},
       .expand = gatherDGradV2,
       .summary = "GatherDGrad with the shape of x",
       .fusion = Fusion::Serial,
       .isExpandable = false},
      {.names = {"DynamicStitch"},
       .inputs = {{"indices, then data", Variadic | OwnType}},
       .outputs = {{"y", OwnType}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = dynamicStitch,
       .summary =
           "y[indexᵢ[p]] = dataᵢ[p] in the declared rows; later writes win, other rows are 0",
       .fusion = Fusion::Serial,
       .isExpandable = false},
      {.names = {"TopK"},
       .inputs = {{"x", OwnType}, {"k", Setting}},
       .attrs = {{"k", Integer}},
       .outputs = {{"values", OwnType}, {"indices", OwnType}},
       .types = gk::Domain::Number,
       .formats = {kDefaultFormat},
       .expand = topKOp,
       .summary = "The k largest of the last axis, descending, ties by lower index; int32 indices",
       .fusion = Fusion::Serial,
       .isExpandable = false},
  };
}

} // namespace opweld::expanders
