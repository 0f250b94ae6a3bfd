// Builds a body by asking, from each store backwards, for one element of each value.

#include "ir/kernel/Body.h"

#include "ir/Graph.h"
#include "ir/kernel/BodyEdits.h"
#include "ir/kernel/DimensionGroups.h"
#include "ir/kernel/IndexBuilder.h"

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opweld::gk {
namespace {

/// Bounds recomputation, and with it the time to compile one kernel.
constexpr size_t kMaxNodes = 1024;
/// Bounds the recursion through a kernel's longest chain of ops and views to about 1 MB of stack.
constexpr size_t kLongestChain = 640;
constexpr int64_t kMaxPickedValues = 4;

Index flatten(ArrayRef<Index> coordinates, ArrayRef<Size> shape) {
  Index index;
  for (auto [dim, coordinate] : llvm::enumerate(coordinates))
    index.add(coordinate, product(shape.drop_front(dim + 1)));
  return index;
}

/// The coordinates in its first operand of an element of the box that a slice or an update walks.
SmallVector<Index> coordinatesInBox(auto op, ArrayRef<Index> coordinates) {
  SmallVector<Index> placed =
      llvm::map_to_vector(op.getOffsets().getValues(), [](const Size &x) { return Index{x}; });
  for (auto [coordinate, axis, step] : llvm::zip(coordinates, op.getAxes(), op.getSteps()))
    placed[axis].add(coordinate, step);
  return placed;
}

class BodyBuilder {
public:
  BodyBuilder(ArrayRef<Operation *> computations, IterationSpace space)
      : computations(computations), inside(computations.begin(), computations.end()),
        space(std::move(space)),
        indexType(IntegerType::get(computations.front()->getContext(), 64)),
        indices(body, indexType) {
    body.extents = this->space.extents;
  }

  llvm::Expected<Body> run(ArrayRef<Value> stored);

private:
  NodeId element(Value value, const Index &index);
  NodeId compute(Value value, const Index &index);
  NodeId reduce(Operation *op, ReduceKind kind, const Index &index);
  NodeId serial(Operation *op, const Index &index);
  NodeId pad(PadOp op, const Index &index);
  NodeId concatenate(ConcatOp op, const Index &index);
  NodeId gather(GatherOp op, const Index &index);
  Store update(UpdateOp op, const AxisList &layout);
  NodeId loadedPosition(Value positions, const Index &index, const Size &bound);
  NodeId elementOr(Value source, ArrayRef<Index> coordinates, ArrayRef<size_t> checked,
                   std::optional<NodeId> guard, NodeId otherwise);
  NodeId constant(TypedAttr value) { return add({ConstantNode{value}, value.getType()}); }
  NodeId pick(DenseIntElementsAttr values, Index index);
  unsigned numberOfInput(Value tensor);
  NodeId load(Value tensor, const Index &index);
  Index sourceIndex(Operation *view, const Index &index);
  NodeId map(MapOp op, const Index &index);
  bool isInMemory(Value value) const {
    Operation *op = value.getDefiningOp();
    return !op || (isComputation(op) && !inside.contains(op));
  }
  NodeId add(Node node) { return append(body, std::move(node)); }
  NodeId fail(const Twine &reason);
  NodeId failOnOrder(Operation *op) {
    return fail("the result of " + userNameOf(op) + " is used in another order than it is made");
  }

  ArrayRef<Operation *> computations;
  SmallPtrSet<Operation *, 16> inside;
  IterationSpace space;
  Body body;
  DenseMap<Value, SmallVector<std::pair<Index, NodeId>, 1>> known;
  Type indexType;
  IndexBuilder indices;
  size_t depth = 0;
  std::string failure;
};

NodeId BodyBuilder::fail(const Twine &reason) {
  if (failure.empty())
    failure = reason.str();
  return add({ConstantNode{}, indexType});
}

Index BodyBuilder::sourceIndex(Operation *view, const Index &index) {
  Index source{.guard = index.guard};
  if (auto slice = dyn_cast<SliceOp>(view)) {
    Shape from = shapeOf(slice.getSource());
    SmallVector<Index> placed =
        coordinatesInBox(slice, indices.digits(index, shapeOf(slice.getResult())));
    // A slice lies inside its source, which the formulas of run-time sizes do not show.
    for (auto [coordinate, size] : llvm::zip(placed, from))
      if (!slice.getSource().getType().hasStaticShape() &&
          (coordinate.offset != 0 || indices.isInRange(coordinate, size) != true))
        coordinate = indices.guarded(coordinate, size);
    source.add(flatten(placed, from));
    return source;
  }
  if (auto broadcast = dyn_cast<BroadcastOp>(view)) {
    if (elementCount(broadcast.getSource()) == 1)
      return {};
    DimensionGroups groups(broadcast);
    SmallVector<Index> coordinates = indices.digits(index, groups.sizes);
    Size stride = 1;
    for (size_t group = coordinates.size(); group-- > 0;)
      if (!groups.isCollapsed[group]) {
        source.add(coordinates[group], stride);
        stride *= groups.sizes[group];
      }
    return source;
  }
  if (auto transpose = dyn_cast<TransposeOp>(view)) {
    Shape from = shapeOf(transpose.getSource());
    for (auto [coordinate, dim] : llvm::zip(indices.digits(index, shapeOf(transpose.getResult())),
                                            transpose.getPermutation()))
      source.add(coordinate, product(ArrayRef(from).drop_front(dim + 1)));
    return source;
  }
  if (auto unpack = dyn_cast<UnpackOp>(view)) {
    Shape from = shapeOf(unpack.getSource());
    SmallVector<Index> coordinates = indices.digits(index, shapeOf(unpack.getResult()));
    Index lane = indices.divide(coordinates[0], from[2], from[0]);
    source.add(flatten({coordinates[0], coordinates[1], lane}, from));
    return source;
  }
  return index;
}

/// A few bytes, such as the shifts that unpack int4, become selects, which fold once a loop over
/// them is unrolled.
NodeId BodyBuilder::pick(DenseIntElementsAttr values, Index index) {
  index.guard.reset();
  auto elements = values.getValues<IntegerAttr>();
  NodeId result = constant(elements[values.size() - 1]);
  for (int64_t count = values.size() - 1; count > 0; --count) {
    Type boolean = IntegerType::get(values.getContext(), 1);
    NodeId isBelow =
        indices.addIndexed({IndexNode{index, IndexNode::Part::InRange, count}, boolean});
    NodeId last = constant(elements[count - 1]);
    result = add({MapNode{MapKind::Select}, values.getElementType(), {isBelow, last, result}});
  }
  return result;
}

unsigned BodyBuilder::numberOfInput(Value tensor) {
  unsigned number = llvm::find(body.inputs, tensor) - body.inputs.begin();
  if (number == body.inputs.size())
    body.inputs.push_back(tensor);
  return number;
}

NodeId BodyBuilder::load(Value tensor, const Index &index) {
  Index address = index;
  if (SizesAttr strides = stridesOf(tensor)) {
    address = {.guard = index.guard};
    for (auto [coordinate, stride] :
         llvm::zip(indices.digits(index, shapeOf(tensor)), strides.getValues()))
      address.add(coordinate, stride);
  }
  return indices.addIndexed({LoadNode{numberOfInput(tensor), address}, elementOf(tensor)});
}

NodeId BodyBuilder::reduce(Operation *op, ReduceKind kind, const Index &index) {
  const ReductionAxes &axes = space.reductions.find(op)->second;
  if (axes.reduced.empty())
    return fail(userNameOf(op) + " reduces nothing; simplify the graph first");
  if (indices.spelledOut(index) != Index::rowMajor(axes.kept, body.extents))
    return failOnOrder(op);
  Node node{ReduceNode{kind, axes}, elementOf(op->getResult(0)), {}, setOf(axes.kept)};
  for (Value operand : op->getOperands())
    node.operands.push_back(element(operand, Index::rowMajor(axes.all, body.extents)));
  return add(std::move(node));
}

NodeId BodyBuilder::serial(Operation *op, const Index &index) {
  const SerialAxes &axes = space.serials.find(op)->second;
  if (indices.spelledOut(index) != Index::rowMajor(axes.ofResult(), body.extents))
    return failOnOrder(op);
  SerialNode serial{isa<SegmentSumOp>(op) ? BodyKind::Segment : BodyKind::TopK, axes};
  if (auto scan = dyn_cast<ScanOp>(op))
    serial = {BodyKind::Scan,       axes, scan.getKind(), scan.getExclusive(), scan.getReverse(),
              scan.getLogarithmic()};
  else if (auto scatter = dyn_cast<ScatterOp>(op))
    serial = {BodyKind::Scatter, axes, scatter.getKind()};
  Node node{serial, elementOf(op->getResult(0)), {}, setOf(axes.ofResult())};
  for (auto [number, operand] : llvm::enumerate(op->getOperands())) {
    bool isBound = number > 0 && isa<SegmentSumOp>(op);
    node.operands.push_back(
        element(operand, Index::rowMajor(isBound ? axes.results : axes.ofSource(), body.extents)));
  }
  return add(std::move(node));
}

/// The element of `source` at `coordinates`, or `otherwise` if one of the `checked` is outside it.
NodeId BodyBuilder::elementOr(Value source, ArrayRef<Index> coordinates, ArrayRef<size_t> checked,
                              std::optional<NodeId> guard, NodeId otherwise) {
  Shape shape = shapeOf(source);
  if (llvm::any_of(checked,
                   [&](size_t d) { return indices.isInRange(coordinates[d], shape[d]) == false; }))
    return otherwise;
  SmallVector<Index> read(coordinates);
  const std::optional<NodeId> outer = guard;
  std::optional<NodeId> readable = guard;
  for (size_t dim : checked) {
    if (indices.isInRange(coordinates[dim], shape[dim]) != true)
      guard = indices.narrow(guard, coordinates[dim], shape[dim]);
    read[dim] = shape[dim] == 1 ? Index() : indices.guarded(coordinates[dim], shape[dim]);
    // The only position along a size of 1 can always be read, so stacked values share their loads.
    if (shape[dim] != 1 || checked.size() > 1)
      readable = guard;
  }
  Index index = flatten(read, shape);
  index.guard = readable;
  NodeId value = element(source, index);
  return guard == outer
             ? value
             : add({MapNode{MapKind::Select}, elementOf(source), {*guard, value, otherwise}});
}

NodeId BodyBuilder::pad(PadOp op, const Index &index) {
  Shape from = shapeOf(op.getSource());
  Shape to = shapeOf(op.getResult());
  SmallVector<Index> coordinates = indices.digits(index, to);
  SmallVector<size_t> padded;
  for (auto [dim, offset] : llvm::enumerate(op.getOffsets().getValues())) {
    coordinates[dim].offset = coordinates[dim].offset - offset;
    if (from[dim] != to[dim] || offset != 0)
      padded.push_back(dim);
  }
  return elementOr(op.getSource(), coordinates, padded, index.guard, constant(op.getFill()));
}

NodeId BodyBuilder::concatenate(ConcatOp op, const Index &index) {
  SmallVector<Index> coordinates = indices.digits(index, shapeOf(op.getResult()));
  Size &offset = coordinates[op.getAxis()].offset;
  NodeId result = constant(Builder(op).getZeroAttr(elementOf(op)));
  for (Value input : op.getInputs()) {
    result = elementOr(input, coordinates, op.getAxis(), index.guard, result);
    offset = offset - shapeOf(input)[op.getAxis()];
  }
  return result;
}

/// A node of its own, as the bound holds only under its user's guard.
NodeId BodyBuilder::loadedPosition(Value positions, const Index &index, const Size &bound) {
  Index loaded{0, {}, {{element(positions, index), 1}}};
  NodeId position = indices.addIndexed({IndexNode{loaded}, indexType});
  indices.setBound(position, bound);
  return position;
}

Store BodyBuilder::update(UpdateOp op, const AxisList &layout) {
  Index index = Index::rowMajor(layout, body.extents);
  Store store{element(op.getValues(), index), layout, {}, /*isUpdate=*/true};
  SmallVector<Index> coordinates = indices.digits(index, shapeOf(op.getValues()));
  if (op.getIndices()) {
    Size length = op.getLengthAttr().getValue();
    Index &position = coordinates[*op.getAxis()];
    position = {0, {}, {{loadedPosition(op.getIndices(), index, length), 1}}};
    store.index.guard = indices.addIndexed({IndexNode{position, IndexNode::Part::InRange, length},
                                            IntegerType::get(op.getContext(), 1)});
    store.ordered = space.serials.find(op)->second.along;
  }
  store.index.add(flatten(coordinatesInBox(op, coordinates), shapeOf(op.getTarget())));
  return store;
}

NodeId BodyBuilder::gather(GatherOp op, const Index &index) {
  NodeId position = loadedPosition(op.getIndices(), index, shapeOf(op.getSource())[op.getAxis()]);
  SmallVector<Index> coordinates = indices.digits(index, shapeOf(op.getResult()));
  coordinates[op.getAxis()] = {0, {}, {{position, 1}}};
  return elementOr(op.getSource(), coordinates, op.getAxis(), index.guard,
                   constant(Builder(op).getZeroAttr(elementOf(op))));
}

/// A select whose condition is a constant here, as far from a replaced edge, asks for one side.
NodeId BodyBuilder::map(MapOp op, const Index &index) {
  OperandRange inputs = op.getInputs();
  NodeId first = element(inputs.front(), index);
  if (op.getKind() == MapKind::Copy)
    return first;
  if (const auto *condition = body.nodes[first].as<ConstantNode>();
      op.getKind() == MapKind::Select && condition && condition->value)
    return element(inputs[cast<IntegerAttr>(condition->value).getValue().isZero() ? 2 : 1], index);
  Node node{MapNode{op.getKind()}, elementOf(op), {first}};
  for (Value input : inputs.drop_front())
    node.operands.push_back(element(input, index));
  return add(std::move(node));
}

NodeId BodyBuilder::compute(Value value, const Index &index) {
  Operation *op = value.getDefiningOp();
  if (isInMemory(value))
    return load(value, index);
  if (TypedAttr splat = splatOf(value))
    return constant(splat);
  if (auto table = dyn_cast<ConstantOp>(op);
      table && elementOf(value).isInteger(8) && table.getValue().size() <= kMaxPickedValues)
    return pick(cast<DenseIntElementsAttr>(table.getValue()), index);
  if (isView(op))
    return element(op->getOperand(0), sourceIndex(op, index));
  return llvm::TypeSwitch<Operation *, NodeId>(op)
      .Case([&](SizeOp size) { return add({IndexNode{{size.getValue().getValue()}}, indexType}); })
      .Case([&](IotaOp) {
        Index position{index.offset, index.axes, index.nodes};
        return indices.addIndexed({IndexNode{position}, indexType});
      })
      .Case([&](ReduceOp reduction) { return reduce(op, reduction.getKind(), index); })
      .Case([&](DotOp) { return reduce(op, ReduceKind::Sum, index); })
      .Case<ScanOp, ScatterOp, SegmentSumOp, TopKOp>([&](auto) { return serial(op, index); })
      .Case([&](PadOp move) { return pad(move, index); })
      .Case([&](ConcatOp move) { return concatenate(move, index); })
      .Case([&](GatherOp move) { return gather(move, index); })
      .Case([&](MapOp function) { return map(function, index); })
      .Default([&](Operation *) { return load(value, index); });
}

NodeId BodyBuilder::element(Value value, const Index &index) {
  // A reduction is computed where it is made, whether or not a gather then takes its result.
  if (auto reduction = value.getDefiningOp<ReduceOp>(); index.guard && inside.contains(reduction))
    return element(value, indices.spelledOut({index.offset, index.axes, index.nodes}));
  Index spelled = indices.spelledOut(index);
  if (auto found = known.find(value); found != known.end())
    for (const auto &[position, node] : found->second)
      if (position == spelled)
        return node;
  if (body.nodes.size() > kMaxNodes)
    return fail("the kernel would have more than " + Twine(kMaxNodes) + " operations");
  if (depth == kLongestChain)
    return fail("the kernel would have a chain of more than " + Twine(depth) + " ops and views");
  ++depth;
  NodeId node = compute(value, index);
  --depth;
  known[value].emplace_back(std::move(spelled), node);
  return node;
}

llvm::Expected<Body> BodyBuilder::run(ArrayRef<Value> stored) {
  for (auto [value, layout] : llvm::zip(stored, space.stores)) {
    if (auto partial = value.getDefiningOp<UpdateOp>()) {
      body.stores.push_back(update(partial, layout));
      continue;
    }
    Index index = Index::rowMajor(layout, body.extents);
    body.stores.push_back({element(value, index), layout, index});
  }
  if (!failure.empty())
    return llvm::createStringError(failure);
  // An operand that no element needs must still exist when the kernel runs.
  for (Operation *op : computations)
    for (Value operand : op->getOperands().drop_front(isa<UpdateOp>(op) ? 1 : 0))
      if (isInMemory(stripViews(operand)))
        numberOfInput(stripViews(operand));
  return std::move(body);
}

/// An update stores only its values, so its kernel can do no more than compute those.
llvm::Error checkUpdates(ArrayRef<Operation *> computations, ArrayRef<Value> stored) {
  const auto *found = llvm::find_if(computations, llvm::IsaPred<UpdateOp>);
  if (found == computations.end())
    return llvm::Error::success();
  auto update = cast<UpdateOp>(*found);
  if (stored.size() != 1 || stored.front() != update.getResult() ||
      llvm::is_contained(computations, stripViews(update.getTarget()).getDefiningOp()) ||
      llvm::any_of(computations, [&](Operation *op) { return op != *found && !isPointwise(op); }))
    return llvm::createStringError("an update shares its loops only with the elementwise ops that "
                                   "make its values");
  return llvm::Error::success();
}

} // namespace

llvm::Expected<Body> buildBody(ArrayRef<Operation *> computations, ArrayRef<Value> stored) {
  if (computations.size() > kMaxNodes)
    return llvm::createStringError("the kernel would have more than %zu operations", kMaxNodes);
  if (llvm::any_of(computations,
                   [](Operation *op) { return elementCount(op->getOperand(0)) == 0; }))
    return llvm::createStringError("an op has no elements; simplify the graph first");
  if (llvm::Error error = checkUpdates(computations, stored))
    return error;
  llvm::Expected<IterationSpace> space = analyseAxes(computations, stored);
  if (!space)
    return space.takeError();
  return BodyBuilder(computations, std::move(*space)).run(stored);
}

} // namespace opweld::gk
