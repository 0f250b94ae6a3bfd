#include "ir/kernel/IndexBuilder.h"

#include "ir/kernel/BodyEdits.h"

using namespace mlir;

namespace opweld::gk {

/// Beyond any position in a tensor.
constexpr int64_t kUnbounded = int64_t(1) << 50;
/// The ids from here on are no nodes, but stand for guarded coordinates while a body is built.
constexpr NodeId kFirstGuarded = 1U << 30;

/// Under its guard, a coordinate is known to lie below `bound`, whatever its terms could reach. So
/// it goes through views as one term, and the upper half of a row stays linear in concat(−x₂, x₁).
Index IndexBuilder::guarded(const Index &coordinate, const Size &bound) {
  Index terms = spelledOut(coordinate);
  if (terms.axes.empty() && (!terms.nodes.empty() || terms.offset == 0 || bound.isConstant()))
    return coordinate;
  NodeId id = kFirstGuarded + guardedCoordinates.size();
  guardedCoordinates.push_back(std::move(terms));
  bounds[id] = bound;
  return {0, {}, {{id, 1}}};
}

Index IndexBuilder::spelledOut(Index index) const {
  while (!index.nodes.empty() && index.nodes.back().id >= kFirstGuarded) {
    auto [id, stride] = index.nodes.pop_back_val();
    index.add(guardedCoordinates[id - kFirstGuarded], stride);
  }
  return index;
}

/// For a load or an index.
NodeId IndexBuilder::addIndexed(Node node) {
  auto *load = std::get_if<LoadNode>(&node.op);
  Index &index = load ? load->index : std::get<IndexNode>(node.op).index;
  index = spelledOut(index);
  return append(body, std::move(node));
}

/// An extent such as s0 − 2 is positive whenever the body runs, though its formula does not show
/// it.
bool IndexBuilder::isNonNegative(Size stride) const {
  for (const Size &extent : body.extents)
    if (!extent.isConstant() && !stride.isConstant() && !stride.isNonNegative())
      stride = stride.exactDiv(extent).value_or(stride);
  return stride.isNonNegative();
}

/// The lowest and the highest value that `index` may have.
std::pair<Size, Size> IndexBuilder::rangeOf(const Index &index) const {
  Size lowest = index.offset;
  Size highest = index.offset;
  auto widen = [&](const Size &bound, const Size &stride) {
    Size reach = (bound - 1) * stride;
    bool ascends = isNonNegative(stride);
    bool descends = !ascends && isNonNegative(0 - stride);
    if (!ascends)
      lowest += descends ? reach : min(reach, 0);
    if (!descends)
      highest += ascends ? reach : max(reach, 0);
  };
  for (const auto &[axis, stride] : index.axes)
    widen(body.extents[axis], stride);
  for (const auto &[node, stride] : index.nodes)
    widen(bounds.lookup(node), stride);
  return {lowest, highest};
}

/// Whether 0 <= coordinate < bound, if that is the same wherever the present guard holds.
std::optional<bool> IndexBuilder::isInRange(const Index &coordinate, const Size &bound) const {
  for (const Index &form : {coordinate, spelledOut(coordinate)}) {
    // The bound of a loaded position is what its own guard is yet to test.
    if (!form.nodes.empty() && form.nodes.front().id < kFirstGuarded)
      continue;
    auto [lowest, highest] = rangeOf(form);
    if (lowest.isNonNegative() && (bound - 1 - highest).isNonNegative())
      return true;
    if ((-1 - highest).isNonNegative() || (lowest - bound).isNonNegative())
      return false;
  }
  return std::nullopt;
}

/// `guard`, and that 0 <= coordinate < bound. Equal guards are one node, so that what is read under
/// them is shared too.
NodeId IndexBuilder::narrow(std::optional<NodeId> guard, const Index &coordinate,
                            const Size &bound) {
  Index tested = spelledOut(coordinate);
  for (const Guard &other : guards)
    if (other.outer == guard && other.bound == bound && other.coordinate == tested)
      return other.node;
  Type boolean = IntegerType::get(indexType.getContext(), 1);
  NodeId node =
      guard ? append(body, {MapNode{MapKind::And}, boolean, {*guard, narrow({}, tested, bound)}})
            : append(body, {IndexNode{tested, IndexNode::Part::InRange, bound}, boolean});
  guards.push_back({guard, tested, bound, node});
  return node;
}

/// Replaces `index` with its quotient and returns the remainder. Both stay linear if the terms
/// that `divisor` does not divide can never carry.
Index IndexBuilder::divide(Index &index, const Size &divisor, const Size &quotientBound) {
  const Index whole = index;
  Index quotient;
  Index rest{index.offset};
  for (Index::Terms Index::*terms : {&Index::axes, &Index::nodes})
    for (const Index::Term &term : index.*terms) {
      std::optional<Size> stride = term.stride.exactDiv(divisor);
      ((stride ? quotient : rest).*terms).push_back({term.id, stride.value_or(term.stride)});
    }
  auto [lowest, highest] = rangeOf(rest);
  quotient.offset = lowest.exactDiv(divisor).value_or(
      lowest.isConstant() && divisor.isConstant() ? floorDiv(lowest, divisor) : 0);
  Size carried = quotient.offset * divisor;
  rest.offset = rest.offset - carried;
  if (!(lowest - carried).isNonNegative()) {
    rest = std::exchange(index, {});
  } else {
    index = std::move(quotient);
    if (rest == Index() || (divisor - 1 - (highest - carried)).isNonNegative())
      return rest;
  }
  if (Index spelled = spelledOut(whole); spelled != whole)
    return divide(index = spelled, divisor, quotientBound);

  auto part = [&](IndexNode::Part which, const Size &bound) {
    NodeId id = addIndexed({IndexNode{rest, which, divisor}, indexType});
    bounds[id] = bound;
    return Index{0, {}, {{id, 1}}};
  };
  // The rest is never negative, but the linear part may be, and then the rest makes up for it.
  bool mayBorrow =
      !index.offset.isNonNegative() ||
      llvm::any_of(llvm::concat<Index::Term>(index.axes, index.nodes),
                   [](const Index::Term &term) { return !term.stride.isNonNegative(); });
  index.add(part(IndexNode::Part::Quotient, mayBorrow ? kUnbounded : quotientBound));
  return part(IndexNode::Part::Remainder, divisor);
}

/// The coordinates of a row-major position in a tensor of shape `sizes`.
SmallVector<Index> IndexBuilder::digits(Index index, ArrayRef<Size> sizes) {
  index.guard.reset();
  SmallVector<Index> coordinates(sizes.size());
  for (size_t dim = sizes.size(); dim-- > 0;) {
    Size above = product(sizes.take_front(dim));
    coordinates[dim] = above == 1 ? std::exchange(index, {}) : divide(index, sizes[dim], above);
  }
  return coordinates;
}

} // namespace opweld::gk
