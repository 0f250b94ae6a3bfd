#include "codegen/common/OpCost.h"

#include "ir/MapKind.h"

using namespace opweld::gk;

namespace opweld::codegen {

bool isPowerOfTwo(const Body &body, const Node &map) {
  const auto *base = body.nodes[map.operands.front()].as<ConstantNode>();
  auto number = base ? mlir::dyn_cast<mlir::FloatAttr>(base->value) : nullptr;
  return map.as<MapNode>()->kind == MapKind::Pow && number && number.getValueAsDouble() == 2;
}

unsigned instructionsOf(const Body &body, const Node &map) {
  constexpr unsigned kRounding = 3;
  MapKind kind = map.as<MapNode>()->kind;
  // 16-bit floats are f32 in registers, and are rounded after each op.
  if (kind == MapKind::Cast && map.type.isF32() &&
      mlir::isa<mlir::FloatType>(body.nodes[map.operands.front()].type))
    return 0;
  if (isPowerOfTwo(body, map))
    kind = MapKind::Exp;
  bool rounds = map.type.isF16() || map.type.isBF16();
  return infoOf(kind).cost * (map.type.isF64() ? 2 : 1) + (rounds ? kRounding : 0);
}

} // namespace opweld::codegen
