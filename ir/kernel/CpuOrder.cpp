#include "ir/kernel/CpuOrder.h"

#include "ir/MapKind.h"

namespace opweld::gk::cpu {

Size blockCount(const Body &body, const ReductionAxes &reduction) {
  if (reduction.run.empty())
    return ceilDiv(body.extentOf(reduction.reduced), kRowsPerBlock);
  AxisSet run = setOf(reduction.run);
  return RunBlocks(body.extentOf(setOf(reduction.reduced) & ~run), body.extentOf(run)).count;
}

Partials::Partials(const Body &body, const Schedule &schedule) {
  constexpr int64_t kCacheLine = 64;
  for (NodeId id : body.reductions()) {
    const ReductionAxes &axes = body.axesOfReduction(id);
    if (!schedule.isCombinedLater(axes))
      continue;
    offsets[id] = bytes;
    Size values = body.extentOf(axes.kept) * blockCount(body, axes);
    bytes += alignUp(values * accumulatorBytes(body.nodes[id].type), kCacheLine);
  }
}

} // namespace opweld::gk::cpu
