// Row and Split: the schedules whose vectors lie along a reduced axis.

#include "codegen/cpu/RowPasses.h"
#include "codegen/cpu/Schedules.h"
#include "ir/kernel/CpuOrder.h"

using namespace opweld::gk;

namespace opweld::codegen::cpu {

/// A task is a row.
Size emitRowLoops(Emitter &e) {
  RowPasses passes(e);
  Size tasks = e.body.extentOf(e.schedule.outer);
  e.forTasks(tasks, [&](const Int &row) {
    e.enter(e.schedule.outer, row);
    passes.emitRow(e.schedule.outer, row);
  });
  return tasks;
}

/// A task is a block of a row, and its number is the place of its partial results.
Size emitSplitLoops(Emitter &e) {
  RowPasses passes(e);
  Size tasks = e.body.extentOf(e.schedule.outer) * passes.blockCount();
  e.forTasks(tasks, [&](const Int &task) {
    auto [row, block] = e.divide(task, e.schedule.outer, passes.blockCount());
    e.enter(e.schedule.outer, row);
    Reductions::combinedLater(e).storePartials(task, passes.emitSplitBlock(block));
  });
  return tasks;
}

Size emitSplitCombiningStep(Emitter &e) {
  Reductions reductions = Reductions::combinedLater(e);
  Int blocks = e.size(
      gk::cpu::RunBlocks(e.body.extentOf(e.schedule.middle), e.body.extentOf(e.schedule.inner))
          .count);
  Size tasks = e.body.extentOf(e.schedule.outer);
  e.forTasks(tasks, [&](const Int &row) {
    e.enter(e.schedule.outer, row);
    reductions.combineBlocks(blocks, /*hasLanes=*/false, [&](const Int &block) {
      return reductions.loadPartials(row * blocks + block, /*hasLanes=*/false);
    });
    e.store(e.body.storesOver(setOf(e.schedule.outer)));
  });
  return tasks;
}

} // namespace opweld::codegen::cpu
