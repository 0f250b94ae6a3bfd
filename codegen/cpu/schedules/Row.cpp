// Row: a task is a row, and each sweep over it can use the reductions of those before.

#include "codegen/cpu/Stages.h"
#include "codegen/cpu/emit/Forms.h"
#include "codegen/cpu/reduce/InterleavedRows.h"
#include "codegen/cpu/reduce/RowSweeps.h"
#include "codegen/cpu/reduce/ShortRuns.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

struct RowScheduler final : CpuScheduler {
  constexpr RowScheduler() : CpuScheduler("row", BodyKind::Rows) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return reductionLoops(body, Deferred::None);
  }

  std::optional<RowGroups> groups(const Body &body, const Schedule &schedule) const override {
    if (!schedule.middle.empty())
      return std::nullopt;
    // Long rows gain only where their stores can then stream across the borders.
    if (body.storesOver(body.allAxes()).empty())
      return RowGroups::upTo(kLongestWholeRow, body, schedule);
    std::optional<RowGroups> rows = RowGroups::upTo(kLongestGroupedRow, body, schedule);
    // A run-time length may turn out to be whole vectors too, but pays more for each row alone.
    if (Size length = body.extentOf(schedule.inner); rows && !length.exactDiv(kLanes)) {
      Size hasRest = min(alignUp(length, kLanes) - length, 1);
      rows->applies *= max(hasRest, 1 - exceeds(length, 2 * kLongestWholeRow));
    }
    return rows;
  }

  Workload workload(const Body &body, const Schedule &schedule, double) const override {
    double rows = estimate(body.extentOf(schedule.outer));
    Size length = body.extentOf(setOf(schedule.middle) | setOf(schedule.inner));
    bool goTogether = hasShortRuns(body, schedule).estimate() == 1;
    return {.slices = goTogether ? std::ceil(rows / kLanes) : rows,
            .mayOutgrowItsTasks = rows < kUsefulThreads * kUsefulThreads && !length.isConstant()};
  }

  Size emit(Emitter &e) const override {
    return emitEither(
        e, hasShortRuns(e.body, e.schedule), [&] { return emitShortRuns(e); },
        [&] { return emitRows(e); });
  }

  static Size emitRows(Emitter &e) {
    if (hasSmallInterleavedRows(e.body, e.schedule))
      return emitSmallInterleavedRows(e);
    RowSweeps sweeps(e);
    Size tasks = e.body.extentOf(e.schedule.outer);
    e.forTasks(tasks, [&](const Int &row) {
      e.enter(e.schedule.outer, row);
      sweeps.emitRow(e.schedule.outer, row);
    });
    return tasks;
  }

  /// A row of the block may hold several of this stage, as in a norm over groups of channels.
  void emitStage(Emitter &e, const RowBlock &block) const override {
    RowSweeps sweeps(e);
    Int each = e.size(e.body.extentOf(setOf(e.schedule.outer) & ~setOf(block.axes)));
    forRange(e.b, {block.rows.begin * each, block.rows.end * each}, 1, [&](const Int &row) {
      Emitter::Scope scope(e);
      e.enter(e.schedule.outer, row);
      sweeps.emitRow(e.schedule.outer, row);
    });
  }
};

} // namespace

constexpr const CpuScheduler &kRow = RowScheduler();

} // namespace opweld::codegen::cpu
