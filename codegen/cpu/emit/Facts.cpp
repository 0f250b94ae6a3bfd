#include "codegen/cpu/emit/Facts.h"

#include "codegen/common/OpCost.h"

#include "llvm/ADT/BitVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

bool isMap(const Node &node, MapKind kind) {
  const auto *map = node.as<MapNode>();
  return map && map->kind == kind;
}

bool isExponential(const Body &body, const Node &node) {
  return node.as<MapNode>() && (isMap(node, MapKind::Exp) || isPowerOfTwo(body, node));
}

std::optional<double> realConstant(const Node &node) {
  const auto *constant = node.as<ConstantNode>();
  auto real = constant ? dyn_cast<FloatAttr>(constant->value) : nullptr;
  return real ? std::optional(real.getValueAsDouble()) : std::nullopt;
}

//===--- NaNs ---===//

/// Other functions work on the bits, and `max` for one sets them all.
bool copiesNans(const Body &body, const Node &node) {
  using enum MapKind;
  const auto *map = node.as<MapNode>();
  if (!map)
    return node.as<ReduceNode>() != nullptr;
  return isExponential(body, node) ||
         llvm::is_contained({Copy, Cast, Select, Add, Sub, Mul, Div, Fma, Neg, Abs, Sqrt, Rsqrt},
                            map->kind);
}

/// An instruction that gives NaN copies an operand's payload, or else uses an empty one. So
/// arithmetic on bfloat16 inputs only ever holds NaNs whose lower 16 bits are 0.
BitVector findShortNans(const Body &body) {
  BitVector isShort;
  for (const Node &node : body.nodes) {
    if (std::optional<double> number = realConstant(node))
      isShort.push_back(!std::isnan(*number));
    else if (!isa<FloatType>(node.type))
      isShort.push_back(true);
    else if (node.as<LoadNode>())
      isShort.push_back(node.type.isBF16());
    else
      isShort.push_back(copiesNans(body, node) &&
                        llvm::all_of(node.operands, [&](NodeId id) { return isShort[id]; }));
  }
  return isShort;
}

//===--- Signs ---===//

/// Whether a float may lie below zero, and above. Zeros and NaNs lie on neither side.
struct Sides {
  bool below = true, above = true;

  Sides operator-() const { return {above, below}; }
  Sides operator+(Sides y) const { return {below || y.below, above || y.above}; }
  Sides operator*(Sides y) const {
    return {(below && y.above) || (above && y.below), (below && y.below) || (above && y.above)};
  }
};

constexpr Sides kNotNegative{.below = false};

/// The node that `id` has the value of, behind casts to wider floats.
NodeId beforeWidening(const Body &body, NodeId id) {
  const Node &node = body.nodes[id];
  if (!isMap(node, MapKind::Cast) || !isa<FloatType>(node.type))
    return id;
  Type from = body.nodes[node.operands.front()].type;
  return isa<FloatType>(from) && byteWidth(from) < byteWidth(node.type)
             ? beforeWidening(body, node.operands.front())
             : id;
}

/// Whether `top` is the largest of several values, among which is `x`.
bool isMaximumOver(const Body &body, NodeId top, NodeId x) {
  const Node &node = body.nodes[beforeWidening(body, top)];
  const auto *reduction = node.as<ReduceNode>();
  // Broadcast along an axis that turns out empty, `x` would be above a maximum of no elements.
  if (reduction && (setOf(reduction->axes.reduced) & ~body.nodes[x].axes))
    return false;
  return (reduction ? reduction->kind == ReduceKind::Max : isMap(node, MapKind::Max)) &&
         llvm::any_of(node.operands, [&](NodeId operand) {
           return beforeWidening(body, operand) == beforeWidening(body, x);
         });
}

Sides sidesOf(const Body &body, const Node &node, ArrayRef<Sides> earlier) {
  if (std::optional<double> number = realConstant(node))
    return {.below = *number < 0, .above = 0 < *number};
  const auto *map = node.as<MapNode>();
  if (!map || !isa<FloatType>(node.type))
    return {};
  ArrayRef<NodeId> operands = node.operands;
  Sides x = earlier[operands.front()];
  Sides y = earlier[operands.back()];
  auto product = [&] {
    return operands[0] == operands[1] ? kNotNegative : x * earlier[operands[1]];
  };
  using enum MapKind;
  switch (map->kind) {
  case Copy:
  case Cast:
    return x;
  case Neg:
    return -x;
  case Abs:
  case Sqrt:
  case Exp:
    return kNotNegative;
  case Select:
    return earlier[operands[1]] + y;
  case Add:
    return x + y;
  case Sub:
    return isMaximumOver(body, operands[1], operands[0]) ? -kNotNegative : x + -y;
  case Mul:
    return product();
  case Fma:
    return product() + y;
  case Div: // The sign of a divisor of zero would show.
    return realConstant(body.nodes[operands[1]]).value_or(0) != 0 ? x * y : Sides();
  case Max:
    return {x.below && y.below, x.above || y.above};
  case Min:
    return {x.below || y.below, x.above && y.above};
  default:
    return {};
  }
}

//===--- Uses ---===//

/// Whether it is a sum with a constant that absorbs a tiny number, and that a huge one absorbs.
bool addsModerateConstant(const Body &body, const Node &node) {
  return isMap(node, MapKind::Add) && llvm::any_of(node.operands, [&](NodeId id) {
           double size = std::abs(realConstant(body.nodes[id]).value_or(0));
           return size >= 1 && size <= 0x1p64;
         });
}

/// The nodes that are used in anything but such sums.
BitVector findTinyValuesThatShow(const Body &body) {
  BitVector shows(body.nodes.size());
  for (const Store &store : body.stores)
    shows.set(store.value);
  for (const Node &node : body.nodes)
    if (!addsModerateConstant(body, node))
      for (NodeId operand : node.operands)
        shows.set(operand);
  return shows;
}

} // namespace

std::vector<Facts> findFacts(const Body &body) {
  BitVector hasShortNans = findShortNans(body);
  BitVector showsIfTiny = findTinyValuesThatShow(body);
  auto isAbsorbedPower = [&](NodeId id) {
    return isExponential(body, body.nodes[id]) && !showsIfTiny[id];
  };
  std::vector<Sides> sides;
  std::vector<Facts> all(body.nodes.size());
  for (auto [id, node, facts] : llvm::enumerate(body.nodes, all)) {
    sides.push_back(sidesOf(body, node, sides));
    facts.nans = hasShortNans[id] ? Nans::Short : Nans::Any;
    if (isExponential(body, node) && !sides[node.operands.back()].above)
      facts.powers = Powers::AtMostOne;
    else if ((isExponential(body, node) && node.type.isF16()) || // A tiny one rounds to 0.
             isAbsorbedPower(id) || llvm::any_of(node.operands, isAbsorbedPower))
      facts.powers = Powers::NotTiny;
  }
  return all;
}

} // namespace opweld::codegen::cpu
