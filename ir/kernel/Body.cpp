#include "ir/kernel/Body.h"

using namespace mlir;

namespace opweld::gk {

Size Body::extentOf(ArrayRef<Axis> axes) const { return extentOf(setOf(axes)); }

Size Body::extentOf(AxisSet axes) const {
  Size total = 1;
  for (; axes != 0; axes &= axes - 1)
    total *= extents[llvm::countr_zero(axes)];
  return total;
}

template <typename Kind>
static SmallVector<NodeId> idsOf(ArrayRef<Node> nodes) {
  SmallVector<NodeId> ids;
  for (auto [id, node] : llvm::enumerate(nodes))
    if (node.template as<Kind>())
      ids.push_back(id);
  return ids;
}

SmallVector<NodeId> Body::reductions() const { return idsOf<ReduceNode>(nodes); }
SmallVector<NodeId> Body::serials() const { return idsOf<SerialNode>(nodes); }

BodyKind Body::kind() const {
  if (!stores.empty() && stores.front().isUpdate)
    return BodyKind::Update;
  if (SmallVector<NodeId> ids = serials(); !ids.empty())
    return nodes[ids.front()].as<SerialNode>()->op;
  bool rows = false;
  bool columns = false;
  for (NodeId id : reductions()) {
    if (nodes[id].operands.size() == 2)
      return BodyKind::Contraction;
    (axesOfReduction(id).run.empty() ? columns : rows) = true;
  }
  if (rows)
    return columns ? BodyKind::RowsAndColumns : BodyKind::Rows;
  return columns ? BodyKind::Columns : BodyKind::Elementwise;
}

SmallVector<unsigned> Body::storesOver(AxisSet axes) const {
  SmallVector<unsigned> numbers;
  for (auto [number, store] : llvm::enumerate(stores))
    if (setOf(store.layout) == axes)
      numbers.push_back(number);
  return numbers;
}

SmallVector<NodeId> Body::valuesOf(ArrayRef<unsigned> numbers) const {
  return llvm::map_to_vector(numbers, [&](unsigned number) { return stores[number].value; });
}

} // namespace opweld::gk
