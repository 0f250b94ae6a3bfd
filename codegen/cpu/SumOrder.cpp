#include "codegen/cpu/SumOrder.h"

#include "codegen/cpu/Tuning.h"
#include "ir/MapKind.h"

using namespace opweld::gk;

namespace opweld::codegen::cpu {

Size blockCount(const Body &body, const ReductionAxes &reduction) {
  if (reduction.run.empty())
    return ceilDiv(body.extentOf(reduction.reduced), kRowsPerBlock);
  AxisSet run = setOf(reduction.run);
  return RunBlocks(body.extentOf(setOf(reduction.reduced) & ~run), body.extentOf(run)).count();
}

Size productsPerPiece(const Size &depth) {
  constexpr int64_t kNode = kProductsPerBlock * kChildrenPerNode;
  return kProductsPerBlock + exceeds(depth, kNode * kChildrenPerNode) * (kNode - kProductsPerBlock);
}

Partials::Partials(const Body &body, const Schedule &schedule) {
  for (NodeId id : body.reductions()) {
    const ReductionAxes &axes = body.axesOfReduction(id);
    if (!schedule.isCombinedLater(axes))
      continue;
    offsets[id] = bytes;
    Size depth = body.extentOf(schedule.depth);
    Size values =
        body.extentOf(axes.kept) *
        (schedule.depth.empty() ? blockCount(body, axes) : ceilDiv(depth, productsPerPiece(depth)));
    bytes += alignUp(values * accumulatorBytes(body.nodes[id].type), kCacheLine);
  }
}

} // namespace opweld::codegen::cpu
