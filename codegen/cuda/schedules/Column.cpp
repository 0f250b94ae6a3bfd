// Column: a thread takes one vector of one chunk of rows, and works alone.

#include "codegen/cuda/Chunks.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct ColumnScheduler final : GpuScheduler {
  constexpr ColumnScheduler() : GpuScheduler("column", BodyKind::Columns) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return flatten(reductionLoops(body, Deferred::All), &Schedule::outer);
  }

  Occupancy occupancy(const Body &, const Schedule &, const Extents &x) const override {
    return {x.vectors * x.chunks, x.chunkWaits};
  }

  Size emit(Emitter &e) const override {
    Reductions reductions = Reductions::combinedLater(e);
    SmallVector<unsigned> stores = e.body.storesOver(e.body.allAxes());
    int64_t lanes = e.lanesFor(e.schedule.inner, kGranule);
    Size vectors = ceilDiv(e.extent(e.schedule.inner), lanes);
    return e.forEachThread(vectors * e.partials.chunks, [&](const Int &thread) {
      Int chunk = thread / e.size(vectors);
      Int first = thread % e.size(vectors) * lanes;
      Point column = e.enter(e.origin(), e.schedule.inner, first, vectors * lanes, lanes);
      e.hoist(column, reductions.operandsAnd(e.body.valuesOf(stores)));
      Values partials = descend(e, column, chunk, e.partials.chunks, reductions, stores);
      reductions.storePartials(chunk * e.size(e.partials.rowLength) + first, partials);
    });
  }
};

} // namespace

constexpr const GpuScheduler &kColumn = ColumnScheduler();

} // namespace opweld::codegen::cuda
