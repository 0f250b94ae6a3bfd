#include "codegen/cpu/reduce/Strips.h"

#include "codegen/cpu/emit/Forms.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/reduce/RowBlocks.h"
#include "codegen/cpu/reduce/Slabs.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// A value that is kept for so many rows stays in the second cache.
constexpr int64_t kMaxKeptRows = 1024;

void prefetchStrip(Emitter &e, const Share &share, const Int &outer, const Int &row) {
  const Schedule &schedule = e.schedule;
  Size elements = e.body.extentOf(setOf(schedule.middle) | setOf(schedule.inner));
  if (schedule.outer.empty() || !prefetchesWholeRows(e) || elements.estimate() > kLongestKeptRow) {
    if (share.first == 0)
      prefetchAhead(e, kStripPrefetchDistanceBytes);
    return;
  }
  share.prefetch(addressesToPrefetch(
                     e, {{schedule.outer, outer + 1}, {schedule.middle, 0}, {schedule.inner, 0}}),
                 e.size(elements), e.vectorCounter() * e.extent(schedule.middle) + row * e.b.lanes,
                 e.b.lanes);
}

Size emitWideStrips(Emitter &e) {
  e.goesDownStrips = true;
  // Down the last strip of a row, every vector is partial.
  e.avoidsMaskedStores = !e.body.storesOver(e.body.allAxes()).empty();
  auto varies = [&](const Node &node) { return (node.axes & setOf(e.schedule.middle)) != 0; };
  Size rows = e.body.extentOf(e.schedule.middle);
  bool keeps = !e.schedule.inner.empty() && rows.isConstant() && rows.constant() <= kMaxKeptRows;
  SweepPlan plan(e, varies, keeps ? std::optional(rows * e.maxLanes()) : std::nullopt,
                 /*storesApart=*/false);
  return forStrips(e, kStripColumns, e.schedule.outer, [&](const Int &outer) {
    for (const Sweep &sweep : plan.sweeps)
      descendInBlocks(e, sweep, [&](const Int &row, ValueRange partials) {
        prefetchStrip(e, plan.shareOf(sweep, 0, sweep.cost), outer, row);
        plan.exchangeKept(sweep, row * e.b.lanes);
        Values next = sweep.reductions.accumulate(partials);
        e.store(sweep.stores);
        return next;
      });
    e.store(e.body.storesOver(e.body.allAxes() & ~setOf(e.schedule.middle)));
  });
}

} // namespace

Size emitStrips(Emitter &e) {
  return emitEither(
      e, suitsSlabs(e.body, e.schedule), [&] { return emitSlabs(e); },
      [&] { return emitWideStrips(e); });
}

} // namespace opweld::codegen::cpu
