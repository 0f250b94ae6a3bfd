#include "compiler/explain/ShownOps.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
namespace {

/// How much of an op's work a primitive is. Reshapes and broadcasts are too many to be named.
enum class Weight : uint8_t { None, View, Preparation, Work };

/// Whether `op` only lays out the right operand of products, as each of those does for itself.
bool isPartOfProducts(Operation *op) {
  return llvm::all_of(op->getUses(), [](OpOperand &use) {
    if (auto dot = dyn_cast<DotOp>(use.getOwner()))
      return &use == &dot.getRightMutable();
    return isa<ReshapeOp, BroadcastOp>(use.getOwner()) && isPartOfProducts(use.getOwner());
  });
}

Weight weightOf(Operation *op) {
  if (isa<SliceOp>(op) || (isa<TransposeOp>(op) && !isPartOfProducts(op)))
    return Weight::View;
  if (!isComputation(op))
    return Weight::None;
  auto map = dyn_cast<MapOp>(op);
  bool prepares =
      isa<PadOp>(op) || (map && llvm::is_contained({MapKind::Cast, MapKind::Copy}, map.getKind()));
  return prepares ? Weight::Preparation : Weight::Work;
}

} // namespace

ShownOps::ShownOps(func::FuncOp graph) {
  DenseMap<Location, Weight> weightiest;
  for (KernelOp kernel : graph.getOps<KernelOp>())
    for (Operation &op : *kernel.getBody()) {
      Weight &weight = weightiest[op.getLoc()];
      weight = std::max(weight, weightOf(&op));
    }
  for (KernelOp kernel : graph.getOps<KernelOp>()) {
    size_t before = entries.size();
    for (Operation &op : *kernel.getBody()) {
      std::optional<Origin> origin = Origin::of(op.getLoc());
      Weight weight = weightOf(&op);
      if (weight != Weight::None && (!origin || weight == weightiest[op.getLoc()]))
        entries[&op] = {userNameOf(&op), origin};
    }
    if (entries.size() > before)
      continue;
    // A kernel that only prepares an operand for another one says how.
    for (Operation &op : *kernel.getBody())
      if (weightOf(&op) == Weight::Preparation)
        entries[&op] = {primitiveNameOf(&op)};
  }
}

std::optional<ShownOps::Entry> ShownOps::entryOf(Operation *op) const {
  auto found = entries.find(op);
  return found == entries.end() ? std::nullopt : std::optional(found->second);
}

} // namespace opweld
