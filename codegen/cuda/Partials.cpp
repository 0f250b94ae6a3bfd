#include "codegen/cuda/Partials.h"

#include "codegen/cuda/Teams.h"
#include "ir/MapKind.h"

using namespace opweld::gk;

namespace opweld::codegen::cuda {

Partials::Partials(const Body &body, const Schedule &schedule) {
  constexpr int64_t kAlignment = 64;
  for (NodeId id : body.reductions()) {
    const ReductionAxes &axes = body.axesOfReduction(id);
    if (!schedule.isCombinedLater(axes))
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
    Size values = body.extentOf(schedule.outer) * parts * width;
    bytes += alignUp(values * accumulatorBytes(body.nodes[id].type), kAlignment);
  }
}

} // namespace opweld::codegen::cuda
