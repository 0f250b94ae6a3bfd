// Contraction: a task is a few rows of a band of results, or with few rows a few columns. The
// elementwise ops before the product run as its operands are read, and those after it on each
// finished tile. `product/` has the loops.

#include "codegen/cpu/Stages.h"
#include "codegen/cpu/product/Costs.h"
#include "codegen/cpu/product/Product.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

void emitResults(Emitter &e, const Tiling &tiling, const Span &rows, const Span &columns,
                 Skipping skipping) {
  auto store = [&](const Int &, const Int &) {
    e.store(e.body.storesOver(e.body.nodes[e.body.reductions().front()].axes));
  };
  const AxisList &depth = e.schedule.depth;
  emitProduct(e, tiling,
              {rows, columns, Span::whole(e, depth), e.body.extentOf(depth), store, skipping});
}

/// A task is a panel of a group of rows.
Size emitPrepackedTasks(Emitter &e, const Tiling &tiling) {
  const AxisList &outer = e.schedule.outer;
  Size rows = e.body.extentOf(tiling.rowAxes);
  Size groups = ceilDiv(rows, tiling.maxRows);
  int64_t granule = tiling.groupGranule();
  auto emitRun = [&](const Int &line, const Range &columns) {
    Emitter::Scope scope(e);
    auto [point, group] = e.divide(line, outer, groups);
    e.enter(outer, point);
    Int granules = e.size(ceilDiv(rows, granule));
    auto startOf = [&](const Int &number) {
      return min(number * granules / e.size(groups) * granule, e.size(rows));
    };
    Range own = groups == 1 ? Range{0, e.size(rows)} : Range{startOf(group), startOf(group + 1)};
    emitResults(e, tiling, {tiling.rowAxes, own, granule},
                {tiling.columnAxes, columns, tiling.unit}, Skipping::None);
  };
  return e.function.forTaskRuns(e.body.extentOf(outer) * groups, e.body.extentOf(tiling.columnAxes),
                                tiling.unit, emitRun);
}

Size emitTasks(Emitter &e, const Tiling &tiling) {
  const AxisList &outer = e.schedule.outer;
  Size columns = e.body.extentOf(tiling.columnAxes);
  if (tiling.form == Tiling::Form::Streamed)
    return e.function.forTaskRuns(e.body.extentOf(outer) * min(e.body.extentOf(tiling.rowAxes), 1),
                                  columns, tiling.unit, [&](const Int &point, const Range &range) {
                                    Emitter::Scope scope(e);
                                    e.enter(outer, point);
                                    emitResults(e, tiling, Span::whole(e, tiling.rowAxes),
                                                {tiling.columnAxes, range, tiling.unit},
                                                Skipping::None);
                                  });
  if (tiling.form == Tiling::Form::Prepacked)
    return emitPrepackedTasks(e, tiling);
  Size bands = ceilDiv(columns, tiling.band);
  auto emitRun = [&](const Int &line, const Range &rows) {
    Emitter::Scope scope(e);
    auto [point, band] = e.divide(line, outer, bands);
    e.enter(outer, point);
    emitResults(e, tiling, {tiling.rowAxes, rows, tiling.unit},
                {tiling.columnAxes, Range::piece(band, tiling.band, e.size(columns)), tiling.band},
                Skipping::None);
  };
  return e.function.forTaskRuns(e.body.extentOf(outer) * bands, e.body.extentOf(tiling.rowAxes),
                                tiling.unit, emitRun);
}

struct ContractionScheduler final : CpuScheduler {
  constexpr ContractionScheduler() : CpuScheduler("contraction", BodyKind::Contraction) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return productLoops(body); }

  double nanoseconds(const Body &body, const Schedule &schedule) const override {
    return kLaunchNanoseconds + productNanoseconds(body, schedule);
  }

  double ungroupedInstructions(const Body &body, const Schedule &schedule) const override {
    return instructionsOf(chooseTiling(body, schedule, {}));
  }

  double stageInstructions(const Body &body, const Schedule &schedule,
                           int64_t blockRows) const override {
    return instructionsOf(chooseTiling(body, schedule, {.blockRows = blockRows}));
  }

  Size emit(Emitter &e) const override {
    return withTiling(e, {}, [&](const Tiling &tiling) { return emitTasks(e, tiling); });
  }

  void emitStage(Emitter &e, const RowBlock &block) const override {
    const Schedule &loops = e.schedule;
    Size length = e.body.extentOf(loops.middle);
    auto [point, first] = e.divide(block.rows.begin, loops.outer, length);
    e.enter(loops.outer, point);
    Span middle{loops.middle, {first, first + (block.rows.end - block.rows.begin)}};
    if (block.rowsPerBatch == length)
      middle = block.isWholeBatch ? Span::whole(e, loops.middle)
                                  : Span{loops.middle, middle.range, kLanes};
    Span inner = Span::whole(e, loops.inner);
    bool maySkip = !loops.middle.empty() && !loops.inner.empty();
    Skipping skipping = maySkip ? block.skipping : Skipping::None;
    withTiling(e, {.blockRows = block.typicalRows, .skips = skipping != Skipping::None},
               [&](const Tiling &tiling) {
                 emitResults(e, tiling, tiling.isSwapped ? inner : middle,
                             tiling.isSwapped ? middle : inner, skipping);
                 return Size();
               });
  }
};

} // namespace

constexpr const CpuScheduler &kContraction = ContractionScheduler();

} // namespace opweld::codegen::cpu
