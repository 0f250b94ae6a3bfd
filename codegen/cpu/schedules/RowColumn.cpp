// RowColumn: a task is a block of rows. It sweeps each as Row does, and adds it to the block's
// partial results as Column does.

#include "codegen/cpu/reduce/RowBlocks.h"
#include "codegen/cpu/reduce/RowSweeps.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

struct RowColumnScheduler final : CpuScheduler {
  constexpr RowColumnScheduler() : CpuScheduler("row_column", BodyKind::RowsAndColumns) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return reductionLoops(body, Deferred::Columns);
  }

  Workload workload(const Body &body, const Schedule &schedule, double) const override {
    return {.slices =
                estimate(body.extentOf(schedule.outer)) * estimate(body.extentOf(schedule.middle)),
            .slicesPerTask = kRowsPerBlock};
  }

  Size emit(Emitter &e) const override {
    RowSweeps sweeps(e);
    Size tasks = e.body.extentOf(e.schedule.outer) * blockCount(e);
    e.forTasks(tasks, [&](const Int &block) {
      Range rows = enterBlock(e, block);
      Int width = e.extent(e.schedule.inner);
      Int offset = block * width;
      clearPartials(e, offset, {0, width});
      forRange(e.b, rows, 1, [&](const Int &row) {
        Emitter::Scope scope(e);
        e.enter(e.schedule.middle, row);
        sweeps.emitRow(e.schedule.middle, row, offset);
      });
    });
    return tasks;
  }

  Size emitCombiningStep(Emitter &e) const override { return combineRowBlocks(e); }
};

} // namespace

constexpr const CpuScheduler &kRowColumn = RowColumnScheduler();

} // namespace opweld::codegen::cpu
