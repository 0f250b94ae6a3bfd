// Adds up the partial results of the chunks, with a thread for each result and slot.

#include "codegen/cuda/Reductions.h"
#include "codegen/cuda/Schedules.h"

using namespace mlir;
using namespace opweld::gk;
using namespace opweld::gk::gpu;

namespace opweld::codegen::cuda {

Size emitCombiningStep(Emitter &e) {
  Reductions reductions = Reductions::combinedLater(e);
  // Neighbouring threads read neighbouring partials: a Split's chunks, or else the columns.
  bool isSplit = e.schedule.kind == ScheduleKind::Split;
  AxisList columnAxes = isSplit ? AxisList() : e.schedule.inner;
  const Size &chunks = e.partials.chunks;
  Size slots = slotCount(chunks);
  Size width = floorDiv(kBlockThreads, slots);
  Size results = e.extent(e.schedule.outer) * e.extent(columnAxes);
  Size blocks = ceilDiv(results, width);

  Int thread = e.id();
  Int slot = isSplit || slots == 1 ? thread % e.size(slots) : thread / e.size(width);
  Int result = isSplit ? thread / e.size(slots) : thread % e.size(width);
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
  reductions.define(point, reductions.combineThreads(totals, isSplit ? 1 : width, slots));
  e.storeShared(point, e.body.storesOver(point.bound), slot);
  return blocks;
}

} // namespace opweld::codegen::cuda
