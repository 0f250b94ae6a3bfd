// Map: a thread takes one vector of the whole space, in the order of the first result.

#include "codegen/cuda/Schedules.h"
#include "codegen/cuda/Tuning.h"

using namespace opweld::gk;

namespace opweld::codegen::cuda {

Size emitMapStep(Emitter &e) {
  const AxisList &axes = e.schedule.inner;
  int64_t lanes = e.lanesFor(axes, kVectorBytes);
  Size vectors = ceilDiv(e.extent(axes), lanes);
  return e.forEachThread(vectors, [&](const Int &vector) {
    Point point = e.enter(e.origin(), axes, vector * lanes, vectors * lanes, lanes);
    e.storeAt(point, e.body.storesOver(e.body.allAxes()));
  });
}

} // namespace opweld::codegen::cuda
