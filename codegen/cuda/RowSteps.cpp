// Row, Split and RowColumn: the schedules whose vectors lie along a reduced axis.

#include "codegen/cuda/RowPasses.h"
#include "codegen/cuda/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

/// A team takes a row.
Size emitRowStep(Emitter &e) {
  RowPasses passes(e);
  Size rows = e.extent(e.schedule.outer);
  passes.emitRow(e.enter(e.origin(), e.schedule.outer, passes.team(), passes.reachFor(rows)));
  return passes.blocksFor(rows);
}

/// The team's place in the outer loop, where each point of that loop has a team for each chunk.
static Point enterOuter(Emitter &e, const RowPasses &passes, const Size &teams) {
  Size reach =
      passes.reachFor(teams) == teams ? e.extent(e.schedule.outer) : e.extent(e.schedule.outer) + 1;
  return e.enter(e.origin(), e.schedule.outer, passes.team() / e.size(e.partials.chunks), reach);
}

/// A team takes a chunk of a row, and its number is the place of its partial results.
Size emitSplitStep(Emitter &e) {
  RowPasses passes(e);
  Size teams = e.extent(e.schedule.outer) * e.partials.chunks;
  Point row = enterOuter(e, passes, teams);
  passes.emitSplitChunk(row, passes.team() % e.size(e.partials.chunks), passes.team());
  return passes.blocksFor(teams);
}

/// A team takes a chunk of rows, one after the other.
Size emitRowColumnStep(Emitter &e) {
  RowPasses passes(e);
  Size rows = e.extent(e.schedule.middle);
  Size chunkRows = min(gpu::rowsPerChunk(rows), rows);
  Size teams = e.extent(e.schedule.outer) * e.partials.chunks;
  Point outer = enterOuter(e, passes, teams);
  Int firstRow = passes.team() % e.size(e.partials.chunks) * e.size(chunkRows);
  RowPasses::Columns columns{passes.team() * e.size(e.partials.rowLength)};
  auto emitRow = [&](const Int &number, ValueRange carried) {
    columns.isFirst = e.isEqual(number, 0);
    columns.partials = carried;
    passes.emitRow(
        e.enter(outer, e.schedule.middle, firstRow + number, e.partials.chunks * chunkRows),
        &columns);
    return columns.partials;
  };
  columns.partials = e.repeat(e.size(chunkRows), passes.emptyColumnPartials(), emitRow);
  passes.storeColumnPartials(outer, columns);
  return passes.blocksFor(teams);
}

} // namespace opweld::codegen::cuda
