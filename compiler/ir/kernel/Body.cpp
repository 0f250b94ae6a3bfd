// Builds a body by asking, from each store backwards, for one element of each value.

#include "compiler/ir/kernel/Body.h"

#include "compiler/ir/Graph.h"
#include "compiler/ir/kernel/DimensionGroups.h"

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opweld::gk {
namespace {

/// Bounds recomputation, and with it the time to compile one kernel.
constexpr size_t kMostNodes = 1024;

class BodyBuilder {
public:
  BodyBuilder(ArrayRef<Operation *> computations, IterationSpace space)
      : inside(computations.begin(), computations.end()), space(std::move(space)) {
    body.extents = this->space.extents;
  }

  llvm::Expected<Body> run(ArrayRef<Value> stored);

private:
  NodeId element(Value value, const Index &index);
  NodeId compute(Value value, const Index &index);
  NodeId reduce(ReduceOp op, const Index &index);
  NodeId load(Value tensor, const Index &index);
  Index sourceIndex(Operation *view, const Index &index);
  SmallVector<Index> digits(Index index, ArrayRef<Size> sizes);
  Index divide(Index &index, const Size &divisor, const Size &quotientBound);
  NodeId addIndexed(Node node, const Index &index);
  NodeId add(Node node);
  NodeId fail(const Twine &reason);

  SmallPtrSet<Operation *, 16> inside;
  IterationSpace space;
  Body body;
  DenseMap<Value, SmallVector<std::pair<Index, NodeId>, 1>> known;
  /// For each node that an index uses, a value that it stays below.
  DenseMap<NodeId, Size> bounds;
  Type indexType;
  std::string failure;
};

NodeId BodyBuilder::fail(const Twine &reason) {
  if (failure.empty())
    failure = reason.str();
  return add({ConstantNode{}, indexType});
}

NodeId BodyBuilder::add(Node node) {
  if (!node.as<ReduceNode>())
    for (NodeId operand : node.operands)
      node.axes |= body.nodes[operand].axes;
  body.nodes.push_back(std::move(node));
  return body.nodes.size() - 1;
}

NodeId BodyBuilder::addIndexed(Node node, const Index &index) {
  for (const Index::Term &term : index.axes)
    node.axes |= setOf(term.id);
  for (const Index::Term &term : index.nodes)
    node.operands.push_back(term.id);
  return add(std::move(node));
}

/// Replaces `index` with its quotient and returns the remainder. Both stay linear if the terms
/// that `divisor` does not divide can never reach it.
Index BodyBuilder::divide(Index &index, const Size &divisor, const Size &quotientBound) {
  Index quotient;
  Index rest{index.offset};
  Size largest = index.offset;
  auto distribute = [&](Index::Terms Index::*terms, auto boundOf) {
    for (const Index::Term &term : index.*terms) {
      if (std::optional<Size> stride = term.stride.exactDiv(divisor)) {
        (quotient.*terms).push_back({term.id, *stride});
      } else {
        (rest.*terms).push_back(term);
        largest += (boundOf(term.id) - 1) * term.stride;
      }
    }
  };
  distribute(&Index::axes, [&](Axis axis) -> Size { return body.extents[axis]; });
  distribute(&Index::nodes, [&](NodeId node) { return bounds.lookup(node); });
  index = std::move(quotient);
  if (rest == Index() || (divisor - 1 - largest).isNonNegative())
    return rest;

  auto part = [&](IndexNode::Part which, const Size &bound) {
    NodeId id = addIndexed({IndexNode{rest, which, divisor}, indexType}, rest);
    bounds[id] = bound;
    return Index{0, {}, {{id, 1}}};
  };
  index.add(part(IndexNode::Part::Quotient, quotientBound));
  return part(IndexNode::Part::Remainder, divisor);
}

/// The coordinates of a row-major position in a tensor of shape `sizes`.
SmallVector<Index> BodyBuilder::digits(Index index, ArrayRef<Size> sizes) {
  SmallVector<Index> coordinates(sizes.size());
  for (size_t dim = sizes.size(); dim-- > 0;) {
    Size above = product(sizes.take_front(dim));
    coordinates[dim] = above == 1 ? std::exchange(index, {}) : divide(index, sizes[dim], above);
  }
  return coordinates;
}

Index BodyBuilder::sourceIndex(Operation *view, const Index &index) {
  Index source;
  if (auto broadcast = dyn_cast<BroadcastOp>(view)) {
    if (elementCount(broadcast.getSource()) == 1)
      return source;
    DimensionGroups groups(broadcast);
    SmallVector<Index> coordinates = digits(index, groups.sizes);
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
    for (auto [coordinate, dim] :
         llvm::zip(digits(index, shapeOf(transpose.getResult())), transpose.getPermutation()))
      source.add(coordinate, product(ArrayRef(from).drop_front(dim + 1)));
    return source;
  }
  return index;
}

NodeId BodyBuilder::load(Value tensor, const Index &index) {
  Index address = index;
  if (SizesAttr strides = stridesOf(tensor)) {
    address = {};
    for (auto [coordinate, stride] : llvm::zip(digits(index, shapeOf(tensor)), strides.getValues()))
      address.add(coordinate, stride);
  }
  unsigned input = llvm::find(body.inputs, tensor) - body.inputs.begin();
  if (input == body.inputs.size())
    body.inputs.push_back(tensor);
  return addIndexed({LoadNode{input, address}, elementOf(tensor)}, address);
}

NodeId BodyBuilder::reduce(ReduceOp op, const Index &index) {
  const ReductionAxes &axes = space.reductions.find(op)->second;
  if (axes.reduced.empty())
    return element(op.getSource(), index);
  if (index != Index::rowMajor(axes.kept, body.extents))
    return fail("the result of " + userNameOf(op) + " is used in another order than it is made");
  NodeId operand = element(op.getSource(), Index::rowMajor(axes.all, body.extents));
  return add({ReduceNode{op.getKind(), axes}, elementOf(op), {operand}, setOf(axes.kept)});
}

NodeId BodyBuilder::compute(Value value, const Index &index) {
  Operation *op = value.getDefiningOp();
  if (!op || (isComputation(op) && !inside.contains(op)))
    return load(value, index);
  if (TypedAttr splat = splatOf(value))
    return add({ConstantNode{splat}, splat.getType()});
  if (isView(op))
    return element(op->getOperand(0), sourceIndex(op, index));
  return llvm::TypeSwitch<Operation *, NodeId>(op)
      .Case([&](SizeOp size) { return add({IndexNode{{size.getValue().getValue()}}, indexType}); })
      .Case([&](IotaOp) { return addIndexed({IndexNode{index}, indexType}, index); })
      .Case([&](ReduceOp reduction) { return reduce(reduction, index); })
      .Case([&](MapOp map) {
        Node node{MapNode{map.getKind()}, elementOf(value)};
        for (Value input : map.getInputs())
          node.operands.push_back(element(input, index));
        return map.getKind() == MapKind::Copy ? node.operands.front() : add(std::move(node));
      })
      .Default([&](Operation *) { return load(value, index); });
}

/// The recursion is as deep as the kernel is long, which the fuser bounds.
NodeId BodyBuilder::element(Value value, const Index &index) {
  if (auto found = known.find(value); found != known.end())
    for (const auto &[position, node] : found->second)
      if (position == index)
        return node;
  if (body.nodes.size() > kMostNodes)
    return fail("the kernel would have more than " + Twine(kMostNodes) + " operations");
  NodeId node = compute(value, index);
  known[value].emplace_back(index, node);
  return node;
}

llvm::Expected<Body> BodyBuilder::run(ArrayRef<Value> stored) {
  indexType = IntegerType::get(stored.front().getContext(), 64);
  for (auto [value, layout] : llvm::zip(stored, space.stores)) {
    Index index = Index::rowMajor(layout, body.extents);
    body.stores.push_back({element(value, index), layout, index});
  }
  if (!failure.empty())
    return llvm::createStringError(failure);
  return std::move(body);
}

} // namespace

Size Body::extentOf(ArrayRef<Axis> axes) const { return extentOf(setOf(axes)); }

Size Body::extentOf(AxisSet axes) const {
  Size total = 1;
  for (; axes != 0; axes &= axes - 1)
    total *= extents[llvm::countr_zero(axes)];
  return total;
}

SmallVector<NodeId> Body::reductions() const {
  SmallVector<NodeId> ids;
  for (auto [id, node] : llvm::enumerate(nodes))
    if (node.as<ReduceNode>())
      ids.push_back(id);
  return ids;
}

llvm::Expected<Body> buildBody(ArrayRef<Operation *> computations, ArrayRef<Value> stored) {
  if (computations.size() > kMostNodes)
    return llvm::createStringError("the kernel would have more than %zu operations", kMostNodes);
  if (llvm::any_of(computations,
                   [](Operation *op) { return elementCount(op->getOperand(0)) == 0; }))
    return llvm::createStringError("an op has no elements; simplify the graph first");
  llvm::Expected<IterationSpace> space = analyseAxes(computations, stored);
  if (!space)
    return space.takeError();
  return BodyBuilder(computations, std::move(*space)).run(stored);
}

llvm::Expected<Body> buildBody(KernelOp kernel) {
  SmallVector<Operation *> computations;
  for (Operation &op : *kernel.getBody())
    if (isComputation(&op))
      computations.push_back(&op);
  return buildBody(computations, llvm::to_vector(kernel.getBody()->back().getOperands()));
}

TypedAttr splatOf(Value value) {
  auto constant = stripViews(value).getDefiningOp<ConstantOp>();
  auto splat = constant ? dyn_cast<SplatElementsAttr>(constant.getValue()) : SplatElementsAttr();
  return splat && !splat.empty() ? cast<TypedAttr>(splat.getSplatValue<Attribute>()) : TypedAttr();
}

} // namespace opweld::gk
