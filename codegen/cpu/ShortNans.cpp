#include "codegen/cpu/ShortNans.h"

#include "codegen/common/OpCost.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

/// Other functions work on the bits, and `max` for one sets them all.
static bool copiesNans(const Body &body, const Node &node) {
  using enum MapKind;
  const auto *map = node.as<MapNode>();
  if (!map)
    return node.as<ReduceNode>() != nullptr;
  return isPowerOfTwo(body, node) ||
         llvm::is_contained(
             {Copy, Cast, Select, Add, Sub, Mul, Div, Fma, Neg, Abs, Sqrt, Rsqrt, Exp}, map->kind);
}

bool keepsNansShort(const Body &body, const Node &node, const BitVector &isShort) {
  return copiesNans(body, node) &&
         llvm::all_of(node.operands, [&](NodeId id) { return isShort[id]; });
}

BitVector findShortNans(const Body &body) {
  BitVector isShort;
  for (const Node &node : body.nodes) {
    if (!isa<FloatType>(node.type))
      isShort.push_back(true);
    else if (const auto *constant = node.as<ConstantNode>())
      isShort.push_back(!cast<FloatAttr>(constant->value).getValue().isNaN());
    else if (node.as<LoadNode>())
      isShort.push_back(node.type.isBF16());
    else
      isShort.push_back(keepsNansShort(body, node, isShort));
  }
  return isShort;
}

} // namespace opweld::codegen::cpu
