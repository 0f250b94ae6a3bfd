// Column: a task is a piece of the columns of one block of rows. If it stores, it goes row after
// row, as memory lies.

#include "codegen/cpu/RowBlocks.h"
#include "codegen/cpu/SweepPlan.h"
#include "codegen/cpu/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Adds `rows` to the partial results at `offset`, a few rows at a time, so that those are loaded
/// and stored less often than the operands.
void addInBands(Emitter &e, const Range &rows, const Range &columns, const Int &offset) {
  const Schedule &schedule = e.schedule;
  Reductions reductions = Reductions::combinedLater(e);
  Size width = e.body.extentOf(schedule.inner);
  Size isWide = exceeds(width, kNarrowColumns);
  Int height = e.size(kRowsPerBlock - isWide * (kRowsPerBlock - kRowsPerBand));
  Int lead = height * ceilDiv(kElementsPerGroup, height * e.size(width));
  bool isLinear = prefetchesWholeRows(e) && width.estimate() <= kNarrowColumns;
  forRange(e.b, {0, ceilDiv(rows.end - rows.begin, height)}, 1, [&](const Int &number) {
    Int first = rows.begin + number * height;
    auto prefetch = [&](const Int &row) {
      if (isLinear)
        return Share().prefetch(
            addressesToPrefetch(e, {{schedule.middle, first + lead}, {schedule.inner, 0}}), 0,
            e.vectorCounter() * height + (row - first) * e.b.lanes, e.b.lanes);
      for (const Pointer &ahead : addressesToPrefetch(e, {{schedule.middle, row + lead}}))
        ahead.prefetchVector();
    };
    forVectors(e, columns, {}, [&] {
      e.hoist(reductions.operandsAnd());
      Int place = offset + e.vectorCounter();
      reductions.storePartials(place, descend(e, {first, min(first + height, rows.end)}, reductions,
                                              reductions.loadPartials(place), {}, prefetch));
    });
  });
}

struct ColumnScheduler final : CpuScheduler {
  constexpr ColumnScheduler() : CpuScheduler("column", BodyKind::Columns) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return withBestInnerLoop(body, reductionLoops(body, Deferred::All));
  }

  std::optional<RowGroups> groups(const Body &body, const Schedule &schedule) const override {
    constexpr int64_t kLongest = 32;
    if (body.extentOf(schedule.inner).exactDiv(kLanes))
      return std::nullopt;
    return RowGroups::upTo(kLongest, body, schedule);
  }

  int64_t prefetchingBytes(const CoreTuning &core) const override {
    return core.columnPrefetchingBytes;
  }

  Size emit(Emitter &e) const override {
    Reductions reductions = Reductions::combinedLater(e);
    SmallVector<unsigned> stores = e.body.storesOver(e.body.allAxes());
    SmallVector<NodeId> roots = reductions.operandsAnd(e.body.valuesOf(stores));
    Size width = e.body.extentOf(e.schedule.inner);
    Size pieces = ceilDiv(width, kElementsPerTask);
    Size tasks = e.body.extentOf(e.schedule.outer) * blockCount(e) * pieces;
    e.forTasks(tasks, [&](const Int &task) {
      Int block = task / e.size(pieces);
      Range rows = enterBlock(e, block);
      Range columns = Range::piece(task % e.size(pieces), kElementsPerTask, e.size(width));
      Int offset = block * e.size(width);
      e.hoist(roots);
      clearPartials(e, offset, columns);
      if (stores.empty())
        return addInBands(e, rows, columns, offset);
      forRange(e.b, rows, 1, [&](const Int &row) {
        Emitter::Scope scope(e);
        e.enter(e.schedule.middle, row);
        e.hoist(roots);
        forVectors(e, columns, stores, [&] {
          prefetchAhead(e, kPrefetchDistanceBytes);
          reductions.accumulateInMemory(offset + e.vectorCounter());
          e.store(stores);
        });
      });
    });
    return tasks;
  }

  Size emitCombiningStep(Emitter &e) const override { return combineRowBlocks(e); }
};

} // namespace

constexpr const CpuScheduler &kColumn = ColumnScheduler();

} // namespace opweld::codegen::cpu
