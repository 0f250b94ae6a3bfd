// The ops that read or add at positions that a tensor gives. One out of range reads zero and adds
// nothing.

#include "expanders/Coordinates.h"
#include "expanders/ElementTypes.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

using gk::ReduceKind;

Results gatherOp(OpCall &op) {
  Tensor x = atLeastVector(op.input(0));
  if (op.integer("batch_dims") != 0)
    return op.decline("batch_dims is {0}, but only 0 is supported", op.integer("batch_dims"));
  return {take(x, asIndices(op.input(1), "input 1 (indices)"), op.axis("axis", x))};
}

Results gatherNd(OpCall &op) {
  Tensor x = atLeastVector(op.input(0));
  auto [indices, depth] = rowsNamedBy(asIndices(op.input(1), "input 1 (indices)"), x.shape());
  return {take(asRows(x, depth), indices, 0)};
}

Results unsortedSegmentSum(OpCall &op) {
  Tensor x = castTo(op.input(0), sumType(op.input(0).element(), op.declared().element));
  Tensor ids = asIndices(op.input(1), "input 1 (ids)");
  int64_t count = op.integer("num_segments");
  if (count < 0)
    return op.refuse("num_segments is {0}, but must not be negative", count);
  Tensor rows = rowsAt(x, ids, x.sizes(x.axesFrom(ids.rank())), "x");
  return {scatter(ReduceKind::Sum, rows, alongRows(ids, rows), 0, count)};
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
      {.names = {"UnsortedSegmentSum"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"ids"}, {"num_segments", Setting}},
       .attrs = {{"num_segments", Integer}},
       .expand = unsortedSegmentSum,
       .summary = "Row s sums the slices of x whose id is s; an id out of range is dropped",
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
  };
}

} // namespace opweld::expanders
