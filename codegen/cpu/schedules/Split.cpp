// Split: a task is a block of a row, and its number is the place of its partial results.

#include "codegen/cpu/RowSweeps.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

struct SplitScheduler final : CpuScheduler {
  constexpr SplitScheduler() : CpuScheduler("split", BodyKind::Rows) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return reductionLoops(body, Deferred::All);
  }

  Size emit(Emitter &e) const override {
    RowSweeps sweeps(e);
    Size tasks = e.body.extentOf(e.schedule.outer) * sweeps.blocks().count();
    e.forTasks(tasks, [&](const Int &task) {
      auto [row, block] = e.divide(task, e.schedule.outer, sweeps.blocks().count());
      e.enter(e.schedule.outer, row);
      Reductions::combinedLater(e).storePartials(task, sweeps.emitSplitBlock(block));
    });
    return tasks;
  }

  Size emitCombiningStep(Emitter &e) const override {
    Reductions reductions = Reductions::combinedLater(e);
    RunBlocks blocks(e.body.extentOf(e.schedule.middle), e.body.extentOf(e.schedule.inner));
    Size tasks = e.body.extentOf(e.schedule.outer);
    e.forTasks(tasks, [&](const Int &row) {
      e.enter(e.schedule.outer, row);
      reductions.combineBlocks(blocks, [&](const Int &band, const Int &piece) {
        return reductions.loadPartials((row * e.size(blocks.bands) + band) * e.size(blocks.pieces) +
                                       piece);
      });
      e.store(e.body.storesOver(setOf(e.schedule.outer)));
    });
    return tasks;
  }
};

} // namespace

constexpr const CpuScheduler &kSplit = SplitScheduler();

} // namespace opweld::codegen::cpu
