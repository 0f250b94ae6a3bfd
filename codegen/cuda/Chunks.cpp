#include "codegen/cuda/Chunks.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

Values descend(Emitter &e, const Point &column, const Int &chunk, const Size &chunksReached,
               const Reductions &reductions, ArrayRef<unsigned> stores) {
  SmallVector<NodeId> roots = reductions.operandsAnd(e.body.valuesOf(stores));
  Size rows = e.extent(e.schedule.middle);
  Size chunkRows = rowsPerChunk(rows);
  int64_t batch = e.batchFor(column, roots, column.lanes);
  if (rows.isConstant())
    batch = std::min(batch, rows.constant());
  Size batches = ceilDiv(min(chunkRows, rows), batch);
  Size reach = (chunksReached - 1) * chunkRows + batches * batch;
  Int firstRow = chunk * e.size(chunkRows);
  auto emitBatch = [&](const Int &number, ValueRange carried) {
    SmallVector<Point, 0> points;
    for (int64_t step = 0; step < batch; ++step)
      points.push_back(e.enter(column, e.schedule.middle, firstRow + number * batch + step,
                               reach - (batch - 1 - step)));
    e.fetch(points, roots);
    Values partials = carried;
    for (Point &point : points) {
      partials = reductions.accumulate(point, partials, point.isInside);
      e.storeAt(point, stores);
    }
    return partials;
  };
  return e.repeat(e.size(batches), reductions.emptyPartials(column.lanes), emitBatch);
}

Size emitCombiningStep(Emitter &e) {
  Reductions reductions = Reductions::combinedLater(e);
  // Neighbouring threads read neighbouring partials: the chunks of a row, or else the columns.
  bool isRow = e.body.kind() == BodyKind::Rows;
  AxisList columnAxes = isRow ? AxisList() : e.schedule.inner;
  const Size &chunks = e.partials.chunks;
  Size slots = slotCount(chunks);
  Size width = floorDiv(kBlockThreads, slots);
  Size results = e.extent(e.schedule.outer) * e.extent(columnAxes);
  Size blocks = ceilDiv(results, width);

  Int thread = e.id();
  Int slot = isRow || slots == 1 ? thread % e.size(slots) : thread / e.size(width);
  Int result = isRow ? thread / e.size(slots) : thread % e.size(width);
  result = result + e.block() * e.size(width);
  Int outer = result / e.size(e.extent(columnAxes));
  Int column = result % e.size(e.extent(columnAxes));
  Size reach = e.extent(e.schedule.outer) + (blocks * width == results ? 0 : 1);
  Point point = e.enter(e.origin(), e.schedule.outer, outer, reach);
  Int firstChunk = point.loops.back().counter * e.size(chunks);
  point = e.enter(point, columnAxes, column, e.extent(columnAxes));

  auto addChunk = [&](const Int &round, ValueRange totals) {
    Int chunk = round * e.size(slots) + slot;
    Condition counts;
    if (!chunks.isConstant() || !chunks.exactDiv(slots)) {
      counts = e.isBelow(chunk, e.size(chunks));
      chunk = min(chunk, e.size(chunks) - 1);
    }
    Int position = (firstChunk + chunk) * e.size(e.partials.rowLength);
    return reductions.addChunk(totals, reductions.loadPartials(position + column, 1), counts);
  };
  Values totals = e.repeat(e.size(ceilDiv(chunks, slots)), reductions.emptyTotals(1), addChunk);
  reductions.define(point, reductions.combineThreads(totals, isRow ? 1 : width, slots));
  e.storeShared(point, e.body.storesOver(point.bound), slot);
  return blocks;
}

} // namespace opweld::codegen::cuda
