// RowColumn: a team takes a chunk of rows, one after the other.

#include "codegen/cuda/RowSweeps.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct RowColumnScheduler final : GpuScheduler {
  constexpr RowColumnScheduler() : GpuScheduler("row_column", BodyKind::RowsAndColumns) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return reductionLoops(body, Deferred::Columns);
  }

  Occupancy occupancy(const Body &, const Schedule &, const Extents &x) const override {
    return {x.outer * x.chunks * x.rowThreads, x.chunkRows * x.rowWaits};
  }

  Size emit(Emitter &e) const override {
    RowSweeps sweeps(e);
    Size rows = e.extent(e.schedule.middle);
    Size chunkRows = min(rowsPerChunk(rows), rows);
    Size teams = e.extent(e.schedule.outer) * e.partials.chunks;
    Point outer = sweeps.enterOuter(teams);
    Int firstRow = sweeps.team() % e.size(e.partials.chunks) * e.size(chunkRows);
    RowSweeps::Columns columns{sweeps.team() * e.size(e.partials.rowLength)};
    auto emitRow = [&](const Int &number, ValueRange carried) {
      columns.isFirst = e.isEqual(number, 0);
      columns.partials = carried;
      sweeps.emitRow(
          e.enter(outer, e.schedule.middle, firstRow + number, e.partials.chunks * chunkRows),
          &columns);
      return columns.partials;
    };
    columns.partials = e.repeat(e.size(chunkRows), sweeps.emptyColumnPartials(), emitRow);
    sweeps.storeColumnPartials(outer, columns);
    return sweeps.blocksFor(teams);
  }
};

} // namespace

constexpr const GpuScheduler &kRowColumn = RowColumnScheduler();

} // namespace opweld::codegen::cuda
