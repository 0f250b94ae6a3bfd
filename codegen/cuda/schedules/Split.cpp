// Split: a team takes a chunk of a row, and its number is the place of its partial results.

#include "codegen/cuda/RowSweeps.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct SplitScheduler final : GpuScheduler {
  constexpr SplitScheduler() : GpuScheduler("split", BodyKind::Rows) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return flatten(reductionLoops(body, Deferred::All), &Schedule::middle);
  }

  Occupancy occupancy(const Body &, const Schedule &, const Extents &x) const override {
    double pieces = estimate(gk::ceilDiv(x.length, kMaxLanes * kStepsPerChunk));
    return {x.outer * pieces * x.rowThreads, std::ceil(x.rowWaits / std::max(1.0, pieces))};
  }

  Size emit(Emitter &e) const override {
    RowSweeps sweeps(e);
    Size teams = e.extent(e.schedule.outer) * e.partials.chunks;
    Point row = sweeps.enterOuter(teams);
    sweeps.emitSplitChunk(row, sweeps.team() % e.size(e.partials.chunks), sweeps.team());
    return sweeps.blocksFor(teams);
  }
};

} // namespace

constexpr const GpuScheduler &kSplit = SplitScheduler();

} // namespace opweld::codegen::cuda
