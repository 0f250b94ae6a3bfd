// Map: a thread takes one vector of the whole space, in the order of the first result.

#include "codegen/cuda/Tuning.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct MapScheduler final : GpuScheduler {
  constexpr MapScheduler() : GpuScheduler("map", BodyKind::Elementwise) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return Schedule{.inner = body.stores.front().layout};
  }

  Occupancy occupancy(const Body &, const Schedule &, const Extents &x) const override {
    return {x.vectors};
  }

  Size emit(Emitter &e) const override {
    const AxisList &axes = e.schedule.inner;
    int64_t lanes = e.lanesFor(axes, kVectorBytes);
    Size vectors = ceilDiv(e.extent(axes), lanes);
    return e.forEachThread(vectors, [&](const Int &vector) {
      Point point = e.enter(e.origin(), axes, vector * lanes, vectors * lanes, lanes);
      e.storeAt(point, e.body.storesOver(e.body.allAxes()));
    });
  }
};

} // namespace

constexpr const GpuScheduler &kMap = MapScheduler();

} // namespace opweld::codegen::cuda
