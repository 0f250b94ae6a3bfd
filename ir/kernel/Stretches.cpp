#include "ir/kernel/Stretches.h"

#include "ir/kernel/BodyEdits.h"

using namespace mlir;

namespace opweld::gk {
namespace {

constexpr size_t kMaxStretches = 96;
/// A remainder that wraps around more often along the axis is left as it is.
constexpr int64_t kMaxWraps = 4;
/// Integer ops wrap and sizes do not, so only numbers that are far from overflowing are followed.
constexpr int64_t kMaxOffset = int64_t(1) << 40;
constexpr int64_t kMaxStride = int64_t(1) << 20;

bool isModest(const Index &index) {
  auto isWithin = [](const Size &size, int64_t limit) {
    return sampled(size) >= -limit && sampled(size) <= limit;
  };
  return isWithin(index.offset, kMaxOffset) &&
         llvm::all_of(index.axes,
                      [&](const Index::Term &term) { return isWithin(term.stride, kMaxStride); });
}

/// a + b·factor
Index plus(Index a, const Index &b, const Size &factor) {
  a.add(b, factor);
  return a;
}

/// Keeps only the bounds that may be the tightest, which keeps their formula short. `sign` is 1 for
/// lower bounds and −1 for upper ones.
void tighten(Shape &bounds, const Size &bound, int64_t sign) {
  auto implies = [&](const Size &a, const Size &b) { return ((a - b) * sign).isNonNegative(); };
  if (llvm::any_of(bounds, [&](const Size &other) { return implies(other, bound); }))
    return;
  llvm::erase_if(bounds, [&](const Size &other) { return implies(bound, other); });
  bounds.push_back(bound);
}

bool isSame(const Node &a, const Node &b) {
  if (a.op.index() != b.op.index() || a.type != b.type)
    return false;
  if (const auto *map = a.as<MapNode>())
    return a.operands == b.operands && map->kind == b.as<MapNode>()->kind;
  if (const auto *load = a.as<LoadNode>())
    return load->input == b.as<LoadNode>()->input && load->index == b.as<LoadNode>()->index;
  if (const auto *x = a.as<IndexNode>(), *y = b.as<IndexNode>(); x)
    return x->part == y->part && x->divisor == y->divisor && x->index == y->index;
  return a.as<ConstantNode>()->value == b.as<ConstantNode>()->value;
}

/// Copies what the stores need at one position of the axis, and notes how far each decision holds.
/// It asks from the stores backwards, so decisions in a branch that is not taken cut nothing.
class Specialiser {
public:
  Specialiser(const Body &original, Axis axis, int64_t position)
      : original(original), axis(axis), position(position), ends{original.extents[axis]} {}

  /// Nothing if no decision was met.
  std::optional<Stretch> run();

private:
  bool canDecide(const Index &value) const {
    return value.axes.size() == 1 && value.axes.front().id == axis &&
           value.axes.front().stride.isConstant();
  }
  std::optional<bool> isBelow(const Index &value, const Size &bound);
  std::optional<bool> isInRange(const Index &value, const Size &bound);
  std::optional<Index> divided(const Index &value, const Size &divisor, bool wantsQuotient,
                               bool roundsDown);

  /// The value of a bool node, or of an i64 node as a function of the axes, if that is known.
  std::optional<bool> truth(NodeId id);
  std::optional<bool> findTruth(const Node &node);
  std::optional<bool> compare(MapKind kind, NodeId left, NodeId right);
  std::optional<Index> linear(NodeId id);
  std::optional<Index> linear(const Index &index);
  std::optional<Index> findLinear(const Node &node);
  std::optional<Index> applied(MapKind kind, const Index &x, const Index &y);
  /// The operand that is the value of a select, an and or an or, if the other decides that.
  std::optional<NodeId> chosenOperand(const Node &node);

  NodeId copy(NodeId id);
  Index copy(const Index &index);
  Node rewritten(NodeId id);
  NodeId add(Node node);

  const Body &original;
  Axis axis;
  int64_t position;
  Shape begins{0}, ends;
  bool hasDecided = false;
  Body body;
  DenseMap<NodeId, std::optional<bool>> truths;
  DenseMap<NodeId, std::optional<Index>> linears;
  DenseMap<NodeId, NodeId> copies;
};

std::optional<bool> Specialiser::isBelow(const Index &value, const Size &bound) {
  if (!canDecide(value))
    return std::nullopt;
  int64_t stride = value.axes.front().stride.constant();
  Size cut = stride > 0 ? ceilDiv(bound - value.offset, stride)
                        : floorDiv(value.offset - bound, -stride) + 1;
  bool isBeforeCut = position < sampled(cut);
  tighten(isBeforeCut ? ends : begins, cut, isBeforeCut ? -1 : 1);
  hasDecided = true;
  return isBeforeCut == (stride > 0);
}

std::optional<bool> Specialiser::isInRange(const Index &value, const Size &bound) {
  if (!canDecide(value))
    return std::nullopt;
  return isBelow(value, bound) == true && isBelow(value, 0) == false;
}

/// The quotient is a constant for as long as `value` stays between two multiples of `divisor`.
std::optional<Index> Specialiser::divided(const Index &value, const Size &divisor,
                                          bool wantsQuotient, bool roundsDown) {
  int64_t period = sampled(divisor);
  if (!canDecide(value) || period <= 0)
    return std::nullopt;
  const Size &stride = value.axes.front().stride;
  Size quotient = floorDiv(sampled(value.offset + stride * position), period);
  if (std::abs(sampled(stride * original.extents[axis])) / kMaxWraps > period ||
      !(roundsDown || quotient.isNonNegative()))
    return std::nullopt;
  // A shift that is known only at run time may be any number of periods.
  if (roundsDown && !value.offset.isConstant())
    quotient += floorDiv(value.offset, divisor) - floorDiv(sampled(value.offset), period);
  Index remainder = plus(value, {divisor}, 0 - quotient);
  if (isInRange(remainder, divisor) != true)
    return std::nullopt;
  return wantsQuotient ? Index{quotient} : remainder;
}

std::optional<NodeId> Specialiser::chosenOperand(const Node &node) {
  const auto *map = node.as<MapNode>();
  if (map && map->kind == MapKind::Select)
    if (std::optional<bool> condition = truth(node.operands[0]))
      return node.operands[*condition ? 1 : 2];
  if (map && node.type.isInteger(1) && (map->kind == MapKind::And || map->kind == MapKind::Or))
    for (size_t side : {0, 1})
      if (std::optional<bool> known = truth(node.operands[side]))
        return node.operands[*known == (map->kind == MapKind::Or) ? side : 1 - side];
  return std::nullopt;
}

std::optional<bool> Specialiser::truth(NodeId id) {
  if (auto found = truths.find(id); found != truths.end())
    return found->second;
  const Node &node = original.nodes[id];
  std::optional<bool> known = node.type.isInteger(1) ? findTruth(node) : std::nullopt;
  return truths[id] = known;
}

static std::optional<bool> negated(std::optional<bool> known) {
  return known ? std::optional(!*known) : std::nullopt;
}

std::optional<bool> Specialiser::findTruth(const Node &node) {
  if (const auto *constant = node.as<ConstantNode>())
    return !cast<IntegerAttr>(constant->value).getValue().isZero();
  if (const auto *test = node.as<IndexNode>()) {
    std::optional<Index> value = linear(test->index);
    return value ? isInRange(*value, test->divisor) : std::nullopt;
  }
  if (std::optional<NodeId> operand = chosenOperand(node))
    return truth(*operand);
  const auto *map = node.as<MapNode>();
  if (map && map->kind == MapKind::Not)
    return negated(truth(node.operands[0]));
  return map && node.operands.size() == 2 ? compare(map->kind, node.operands[0], node.operands[1])
                                          : std::nullopt;
}

std::optional<bool> Specialiser::compare(MapKind kind, NodeId left, NodeId right) {
  std::optional<Index> x = linear(left);
  std::optional<Index> y = x ? linear(right) : std::nullopt;
  if (!x || !y)
    return std::nullopt;
  Index difference = plus(*x, *y, -1);
  switch (kind) {
  case MapKind::Equal:
    return isInRange(difference, 1);
  case MapKind::NotEqual:
    return negated(isInRange(difference, 1));
  case MapKind::Less:
  case MapKind::LessEqual:
    return isBelow(difference, kind == MapKind::Less ? 0 : 1);
  case MapKind::Greater:
  case MapKind::GreaterEqual:
    return negated(isBelow(difference, kind == MapKind::Greater ? 1 : 0));
  default:
    return std::nullopt;
  }
}

std::optional<Index> Specialiser::linear(NodeId id) {
  if (auto found = linears.find(id); found != linears.end())
    return found->second;
  const Node &node = original.nodes[id];
  std::optional<Index> known = node.type.isSignlessInteger(64) ? findLinear(node) : std::nullopt;
  return linears[id] = known && isModest(*known) ? known : std::nullopt;
}

std::optional<Index> Specialiser::linear(const Index &index) {
  Index sum{index.offset, index.axes};
  for (const auto &[id, stride] : index.nodes) {
    std::optional<Index> term = linear(id);
    if (!term)
      return std::nullopt;
    sum.add(*term, stride);
  }
  return sum;
}

std::optional<Index> Specialiser::findLinear(const Node &node) {
  if (const auto *constant = node.as<ConstantNode>())
    return Index{cast<IntegerAttr>(constant->value).getInt()};
  if (const auto *computed = node.as<IndexNode>()) {
    std::optional<Index> whole = linear(computed->index);
    if (!whole || computed->part == IndexNode::Part::Whole)
      return whole;
    return divided(*whole, computed->divisor, computed->part == IndexNode::Part::Quotient,
                   /*roundsDown=*/false);
  }
  if (std::optional<NodeId> operand = chosenOperand(node))
    return linear(*operand);
  const auto *map = node.as<MapNode>();
  std::optional<Index> x = map ? linear(node.operands.front()) : std::nullopt;
  std::optional<Index> y = x ? linear(node.operands.back()) : std::nullopt;
  return x && y ? applied(map->kind, *x, *y) : std::nullopt;
}

/// `y` is `x` again for a function of one operand.
std::optional<Index> Specialiser::applied(MapKind kind, const Index &x, const Index &y) {
  auto extreme = [&](const Index &a, const Index &b, bool isMin) -> std::optional<Index> {
    std::optional<bool> isLess = isBelow(plus(a, b, -1), 0);
    return isLess ? std::optional(*isLess == isMin ? a : b) : std::nullopt;
  };
  switch (kind) {
  case MapKind::Add:
  case MapKind::Sub:
    return plus(x, y, kind == MapKind::Add ? 1 : -1);
  case MapKind::Neg:
    return plus({}, x, -1);
  case MapKind::Mul:
    for (auto [value, factor] : {std::pair(&x, &y), std::pair(&y, &x)})
      if (factor->axes.empty() && std::abs(sampled(factor->offset)) <= kMaxStride)
        return plus({}, *value, factor->offset);
    return std::nullopt;
  case MapKind::Abs:
    return extreme(x, plus({}, x, -1), /*isMin=*/false);
  case MapKind::Min:
  case MapKind::Max:
    return extreme(x, y, kind == MapKind::Min);
  case MapKind::FloorDiv:
  case MapKind::FloorMod:
  case MapKind::Mod:
    return y.axes.empty() ? divided(x, y.offset, kind == MapKind::FloorDiv, kind != MapKind::Mod)
                          : std::nullopt;
  default:
    return std::nullopt;
  }
}

Index Specialiser::copy(const Index &index) {
  Index result{index.offset, index.axes};
  for (const auto &[id, stride] : index.nodes) {
    std::optional<Index> term = linear(id);
    result.add(term ? *term : Index{0, {}, {{copy(id), 1}}}, stride);
  }
  if (index.guard && truth(*index.guard) != true)
    result.guard = copy(*index.guard);
  return result;
}

Node Specialiser::rewritten(NodeId id) {
  const Node &node = original.nodes[id];
  if (node.as<ConstantNode>())
    return node;
  if (std::optional<bool> known = truth(id))
    return {ConstantNode{IntegerAttr::get(node.type, *known)}, node.type};
  if (std::optional<Index> known = linear(id))
    return {IndexNode{*known}, node.type};
  if (const auto *computed = node.as<IndexNode>())
    return {IndexNode{copy(computed->index), computed->part, computed->divisor}, node.type};
  const auto *load = node.as<LoadNode>();
  if (load && load->index.guard && truth(*load->index.guard) == false)
    return {ConstantNode{Builder(node.type.getContext()).getZeroAttr(node.type)}, node.type};
  if (load)
    return {LoadNode{load->input, copy(load->index)}, node.type};
  return {node.op, node.type,
          llvm::map_to_vector<3>(node.operands, [&](NodeId operand) { return copy(operand); })};
}

/// Nodes that differed only in their guards are now one.
NodeId Specialiser::add(Node node) {
  auto same = llvm::find_if(body.nodes, [&](const Node &other) { return isSame(node, other); });
  return same == body.nodes.end() ? append(body, std::move(node)) : same - body.nodes.begin();
}

NodeId Specialiser::copy(NodeId id) {
  if (auto found = copies.find(id); found != copies.end())
    return found->second;
  std::optional<NodeId> operand = chosenOperand(original.nodes[id]);
  NodeId result = operand ? copy(*operand) : add(rewritten(id));
  return copies[id] = result;
}

std::optional<Stretch> Specialiser::run() {
  body = {original.extents, {}, original.inputs, original.stores};
  for (Store &store : body.stores) {
    store.value = copy(store.value);
    store.index = copy(store.index);
  }
  if (!hasDecided)
    return std::nullopt;
  Stretch stretch{begins.front(), ends.front(), std::move(body)};
  for (const Size &begin : begins)
    stretch.begin = max(stretch.begin, begin);
  for (const Size &end : ends)
    stretch.end = min(stretch.end, end);
  return stretch;
}

} // namespace

int64_t sampled(const Size &size) {
  constexpr int64_t kSpacing = 67;
  auto valueOf = [](unsigned symbol) { return Size(Size::kTypicalSymbol + kSpacing * symbol); };
  return (size.isConstant() ? size : size.substitute(valueOf)).constant();
}

std::vector<Stretch> stretchesAlong(const Body &body, Axis axis) {
  auto countsAlong = [&](const Node &node) {
    return node.as<IndexNode>() && (node.axes & setOf(axis));
  };
  std::vector<Stretch> stretches;
  if (llvm::none_of(body.nodes, countsAlong))
    return stretches;
  for (int64_t position = 0; position < sampled(body.extents[axis]);
       position = sampled(stretches.back().end)) {
    std::optional<Stretch> stretch = Specialiser(body, axis, position).run();
    if (!stretch || stretches.size() == kMaxStretches)
      return {};
    stretches.push_back(std::move(*stretch));
  }
  return stretches;
}

} // namespace opweld::gk
