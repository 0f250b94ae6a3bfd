// Strip and Column: the schedules that reduce the middle loop with vectors along the kept axes.

#include "codegen/cuda/Reductions.h"
#include "codegen/cuda/Schedules.h"

using namespace mlir;
using namespace opweld::gk;
using namespace opweld::gk::gpu;

namespace opweld::codegen::cuda {

/// Goes down the rows of `chunk`, which is below `chunksReached`, under the vector of `column`.
static Values descend(Emitter &e, const Point &column, const Int &chunk, const Size &chunksReached,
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

/// A block takes all rows of some neighbouring vectors, with a thread for each vector and slot.
Size emitStripStep(Emitter &e) {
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

  for (unsigned pass = 0, passes = passCount(e.body, e.schedule); pass < passes; ++pass) {
    Reductions reductions = Reductions::ofPass(e, pass);
    SmallVector<unsigned> stores;
    if (pass + 1 == passes)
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

/// A thread takes one vector of one chunk, and works alone.
Size emitColumnStep(Emitter &e) {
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

} // namespace opweld::codegen::cuda
