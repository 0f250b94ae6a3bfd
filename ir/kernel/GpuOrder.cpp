#include "ir/kernel/GpuOrder.h"

#include "ir/Graph.h"
#include "ir/MapKind.h"
#include "ir/kernel/CpuOrder.h"

namespace opweld::gk::gpu {

/// 1 if `size` is above `threshold`, else 0.
static Size exceeds(const Size &size, int64_t threshold) {
  return min(floorDiv(size, threshold + 1), 1);
}

bool isTarget(mlir::Operation *op) {
  while (!mlir::isa<mlir::func::FuncOp>(op))
    op = op->getParentOp();
  return op->hasAttr(kGpuAttr);
}

Size laneCount(const Size &length) {
  constexpr int64_t kUsualSteps = 4;
  Size count = 1;
  for (int64_t lanes = 1; lanes < kMaxLanes; lanes *= 2)
    count += exceeds(length, lanes < kWarpThreads ? lanes : kUsualSteps * lanes) * lanes;
  return count;
}

/// Short chunks keep the device busy, and long ones the partial results few: 16 to 256 rows, for
/// about 2,048 chunks.
Size rowsPerChunk(const Size &rows) {
  return min(max(floorDiv(rows, 2048 * kGranule), 2), 32) * kGranule;
}

Size chunkCount(const Body &body, const ReductionAxes &reduction) {
  Size length = body.extentOf(reduction.reduced);
  return ceilDiv(length, reduction.run.empty() ? rowsPerChunk(length) : kMaxLanes * kStepsPerChunk);
}

Size slotCount(const Size &chunks) {
  Size count = 1;
  for (int64_t slots = 1; slots < kMaxSlots; slots *= 2)
    count += exceeds(chunks, slots) * slots;
  return count;
}

Schedule flatten(Schedule schedule) {
  using enum ScheduleKind;
  if (!llvm::is_contained({Map, Row, Split, Strip, Column}, schedule.kind))
    return schedule;
  AxisList &above =
      schedule.kind == Row || schedule.kind == Split ? schedule.middle : schedule.outer;
  schedule.inner.insert(schedule.inner.begin(), above.begin(), above.end());
  above.clear();
  return schedule;
}

Partials::Partials(const Body &body, const Schedule &schedule) {
  constexpr int64_t kAlignment = 64;
  Schedule loops = flatten(schedule);
  for (NodeId id : body.reductions()) {
    const ReductionAxes &axes = body.axesOfReduction(id);
    if (!schedule.isCombinedLater(axes))
      continue;
    chunks = chunkCount(body, axes);
    rowLength = axes.run.empty() ? alignUp(body.extentOf(loops.inner), kGranule) : 1;
    offsets[id] = bytes;
    Size values = body.extentOf(loops.outer) * chunks * rowLength;
    bytes += alignUp(values * accumulatorBytes(body.nodes[id].type), kAlignment);
  }
}

} // namespace opweld::gk::gpu

namespace opweld::gk {

Size partialBytes(KernelOp op, const ScheduledBody &kernel) {
  return gpu::isTarget(op) ? gpu::Partials(kernel.body, kernel.schedule).bytes
                           : cpu::Partials(kernel.body, kernel.schedule).bytes;
}

} // namespace opweld::gk
