// Column: a block takes one tile, and leaves a partial result for each 64 rows of each column.

#include "codegen/cuda/ColumnSweeps.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct ColumnScheduler final : GpuScheduler {
  constexpr ColumnScheduler() : GpuScheduler("column", BodyKind::Columns) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return flatten(loopsToReduce(body, Deferred::All), &Schedule::outer);
  }

  Occupancy occupancy(const Body &body, const Schedule &loops, const Extents &x) const override {
    ColumnTile tile(body, loops, x.rows, x.length);
    return {estimate(tile.strips * tile.rounds) * kBlockThreads};
  }

  Size emit(Emitter &e) const override {
    ColumnSweeps sweeps(e);
    Int strips = e.size(sweeps.tile.strips);
    sweeps.emitTile(e.block() % strips, e.block() / strips);
    return sweeps.tile.strips * sweeps.tile.rounds;
  }
};

} // namespace

constexpr const GpuScheduler &kColumn = ColumnScheduler();

} // namespace opweld::codegen::cuda
