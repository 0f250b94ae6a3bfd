// Row: a team of threads takes a row, and each sweep can use the reductions of those before.

#include "codegen/cuda/RowSweeps.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct RowScheduler final : GpuScheduler {
  constexpr RowScheduler() : GpuScheduler("row", BodyKind::Rows) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return flatten(reductionLoops(body, Deferred::None), &Schedule::middle);
  }

  Occupancy occupancy(const Body &body, const Schedule &loops, const Extents &x) const override {
    bool hasFewRows =
        body.extentOf(loops.outer).isConstant() && x.outer * kBlockThreads < kResidentThreads;
    return {x.outer * x.rowThreads, x.rowWaits,
            hasFewRows && !body.extentOf(loops.inner).isConstant()};
  }

  Size emit(Emitter &e) const override {
    RowSweeps sweeps(e);
    Size rows = e.extent(e.schedule.outer);
    sweeps.emitRow(e.enter(e.origin(), e.schedule.outer, sweeps.team(), sweeps.reachFor(rows)));
    return sweeps.blocksFor(rows);
  }
};

} // namespace

constexpr const GpuScheduler &kRow = RowScheduler();

} // namespace opweld::codegen::cuda
