// Strip: a block takes all rows of some neighbouring columns, and each sweep can use the
// reductions of those before.

#include "codegen/cuda/ColumnSweeps.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct StripScheduler final : GpuScheduler {
  constexpr StripScheduler() : GpuScheduler("strip", BodyKind::Columns) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return flatten(loopsToReduce(body, Deferred::None), &Schedule::outer);
  }

  Size bytesReadAgain(const Body &body, const Schedule &loops) const override {
    ColumnTile tile(body, loops, body.extentOf(loops.middle), body.extentOf(loops.inner));
    return RepeatedLoads(body, loops)
        .bytesReadAgain(tile.rounds, kBlockThreads * tile.maxSteps * tile.lanes, kExchangeBytes);
  }

  Occupancy occupancy(const Body &body, const Schedule &loops, const Extents &x) const override {
    ColumnTile tile(body, loops, x.rows, x.length);
    return {estimate(tile.strips) * kBlockThreads, estimate(tile.rounds),
            !body.extentOf(loops.middle).isConstant()};
  }

  Size emit(Emitter &e) const override {
    ColumnSweeps sweeps(e);
    sweeps.emitStrip(e.block());
    return sweeps.tile.strips;
  }
};

} // namespace

constexpr const GpuScheduler &kStrip = StripScheduler();

} // namespace opweld::codegen::cuda
