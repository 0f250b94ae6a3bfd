#include "codegen/cuda/Partials.h"

#include "codegen/cuda/Teams.h"
#include "codegen/cuda/Tuning.h"
#include "ir/MapKind.h"

using namespace opweld::gk;

namespace opweld::codegen::cuda {

Size isTakenInParts(const Body &body, const Schedule &schedule) {
  if (body.kind() != BodyKind::Rows || schedule.hasCombiningStep() ||
      product(body.extents).isConstant())
    return 0;
  // A short run takes about as long as two steps.
  Size length =
      body.extentOf(schedule.middle) * max(body.extentOf(schedule.inner), 2 * kLanesPerChunk);
  return exceeds(length, kLongestRowOfOneBlock) *
         (1 - exceeds(body.extentOf(schedule.outer), kMultiprocessors - 1));
}

Partials::Partials(const Body &body, const Schedule &schedule) {
  constexpr int64_t kAlignment = 64;
  Size isInParts = isTakenInParts(body, schedule);
  for (NodeId id : body.reductions()) {
    const ReductionAxes &axes = body.axesOfReduction(id);
    if (!schedule.isCombinedLater(axes) && isInParts == 0)
      continue;
    Size rows = body.extentOf(schedule.middle);
    Size length = body.extentOf(schedule.inner);
    if (axes.run.empty()) {
      parts = ceilDiv(rows, kRowsPerBlock);
      width = length;
    } else {
      Size runs = rows == 1 ? kRowsPerBlock : runsPerPart(length);
      parts = ceilDiv(rows, runs) * ceilDiv(length, kElementsPerPiece);
      width = runs == kRowsPerBlock ? 1 : kLanesPerBlock;
    }
    offsets[id] = bytes;
    results = body.extentOf(schedule.outer) * parts * width;
    Size values = isInParts == 0 ? results : isInParts * (results + body.extentOf(schedule.outer));
    bytes += alignUp(values * accumulatorBytes(body.nodes[id].type), kAlignment);
  }
}

} // namespace opweld::codegen::cuda
