// Strip: a block takes all rows of some neighbouring vectors, with a thread for each vector and
// slot.

#include "codegen/cuda/Chunks.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct StripScheduler final : GpuScheduler {
  constexpr StripScheduler() : GpuScheduler("strip", BodyKind::Columns) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return flatten(reductionLoops(body, Deferred::None), &Schedule::outer);
  }

  Occupancy occupancy(const Body &body, const Schedule &loops, const Extents &x) const override {
    return {x.vectors * std::min<double>(x.chunks, kMaxSlots),
            std::ceil(x.chunks / kMaxSlots) * x.chunkWaits,
            !body.extentOf(loops.middle).isConstant()};
  }

  Size emit(Emitter &e) const override {
    int64_t lanes = e.lanesFor(e.schedule.inner, kGranule);
    Size chunks = chunkCount(e.body, e.body.axesOfReduction(e.body.reductions().front()));
    Size slots = slotCount(chunks);
    Size rounds = ceilDiv(chunks, slots);
    Size width = floorDiv(kBlockThreads, slots);
    Size blocks = ceilDiv(ceilDiv(e.extent(e.schedule.inner), lanes), width);
    Int slot = slots == 1 ? 0 : e.id() / e.size(width);
    Int vector = e.block() * e.size(width);
    vector = vector + e.id() % e.size(width);
    Point column =
        e.enter(e.origin(), e.schedule.inner, vector * lanes, blocks * width * lanes, lanes);

    for (unsigned sweep = 0, sweeps = sweepCount(e.body, e.schedule); sweep < sweeps; ++sweep) {
      Reductions reductions = Reductions::ofSweep(e, sweep);
      SmallVector<unsigned> stores;
      if (sweep + 1 == sweeps)
        stores = e.body.storesOver(e.body.allAxes());
      e.hoist(column, reductions.operandsAnd(e.body.valuesOf(stores)));
      auto addChunk = [&](const Int &round, ValueRange totals) {
        Int chunk = round * e.size(slots) + slot;
        Values partials = descend(e, column, chunk, rounds * slots, reductions, stores);
        return chunks == 1 ? partials : reductions.addChunk(totals, partials, {});
      };
      Values totals = e.repeat(e.size(rounds), reductions.emptyTotals(lanes), addChunk);
      reductions.define(column, reductions.combineThreads(totals, width, slots));
    }
    e.storeShared(column, e.body.storesOver(column.bound), slot);
    return blocks;
  }
};

} // namespace

constexpr const GpuScheduler &kStrip = StripScheduler();

} // namespace opweld::codegen::cuda
