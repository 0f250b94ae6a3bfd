#include "codegen/cuda/SumOrder.h"

#include "ir/MapKind.h"

using namespace opweld::gk;

namespace opweld::codegen::cuda {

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

Partials::Partials(const Body &body, const Schedule &schedule) {
  constexpr int64_t kAlignment = 64;
  for (NodeId id : body.reductions()) {
    const ReductionAxes &axes = body.axesOfReduction(id);
    if (!schedule.isCombinedLater(axes))
      continue;
    chunks = chunkCount(body, axes);
    rowLength = axes.run.empty() ? alignUp(body.extentOf(schedule.inner), kGranule) : 1;
    offsets[id] = bytes;
    Size values = body.extentOf(schedule.outer) * chunks * rowLength;
    bytes += alignUp(values * accumulatorBytes(body.nodes[id].type), kAlignment);
  }
}

} // namespace opweld::codegen::cuda
