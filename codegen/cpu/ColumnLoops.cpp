// Strip, Column and RowColumn: the schedules that reduce the middle loop with vectors along a kept
// axis. Partial results are laid out as [outer, block of rows, inner].

#include "codegen/cpu/RowPasses.h"
#include "codegen/cpu/Schedules.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/VectorLoop.h"
#include "compiler/ir/kernel/CpuOrder.h"

using namespace mlir;
using namespace opweld::gk;

using opweld::gk::cpu::kRowsPerBlock;

namespace opweld::codegen::cpu {
namespace {

Size blockCount(const Emitter &e) {
  return ceilDiv(e.body.extentOf(e.schedule.middle), kRowsPerBlock);
}

Range rowsOfBlock(Emitter &e, const Int &block) {
  return Range::piece(block, kRowsPerBlock, e.extent(e.schedule.middle));
}

/// Goes down `rows` under the current vector, with the partial results in registers.
Values descend(Emitter &e, const Range &rows, const Reductions &reductions,
               ArrayRef<unsigned> stores, int64_t prefetchBytes) {
  return forRange(e.b, rows, 1, reductions.emptyPartials(),
                  [&](const Int &row, ValueRange carried) {
                    Emitter::Scope scope(e);
                    e.enter(e.schedule.middle, row);
                    if (prefetchBytes > 0)
                      prefetchAhead(e, prefetchBytes);
                    Values partials = reductions.accumulate(carried, /*guardLanes=*/false);
                    e.store(stores);
                    return partials;
                  });
}

/// Enters the outer loop for block `number`, counted over all of it, and returns the block's rows.
Range enterBlock(Emitter &e, const Int &number) {
  auto [outer, block] = e.divide(number, e.schedule.outer, blockCount(e));
  e.enter(e.schedule.outer, outer);
  return rowsOfBlock(e, block);
}

void clearPartials(Emitter &e, const Int &offset, const Range &columns) {
  Reductions reductions = Reductions::combinedLater(e);
  forVectors(e, columns, {}, [&] {
    reductions.storePartials(offset + e.vectorCounter(), reductions.emptyPartials());
  });
}

} // namespace

Size emitStripLoops(Emitter &e) {
  unsigned passes = passCount(e.body, e.schedule);

  return forStrips(e, kStripColumns, e.schedule.outer, [&](const Int &) {
    for (unsigned pass = 0; pass < passes; ++pass) {
      Reductions reductions = Reductions::ofPass(e, pass);
      SmallVector<unsigned> stores;
      if (pass + 1 == passes)
        stores = e.body.storesOver(e.body.allAxes());
      int64_t prefetchBytes = pass == 0 ? kStripPrefetchDistanceBytes : 0;
      e.hoist(reductions.operandsAnd(e.body.valuesOf(stores)));
      if (reductions.empty())
        descend(e, {0, e.extent(e.schedule.middle)}, reductions, stores, prefetchBytes);
      else
        reductions.combineBlocks(e.size(blockCount(e)), /*hasLanes=*/true, [&](const Int &block) {
          return descend(e, rowsOfBlock(e, block), reductions, stores, prefetchBytes);
        });
    }
    e.store(e.body.storesOver(e.body.allAxes() & ~setOf(e.schedule.middle)));
  });
}

/// A task is a piece of the columns of one block. It reads row after row, as memory lies, unless
/// the rows are so short that the whole block is in cache at once.
Size emitColumnLoops(Emitter &e) {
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
    if (width.isConstant() && width.constant() <= kNarrowColumns)
      return forVectors(e, columns, {}, [&] {
        e.hoist(roots);
        int64_t nextBlock = kRowsPerBlock * width.constant() * int64_t(sizeof(float));
        reductions.storePartials(offset + e.vectorCounter(),
                                 descend(e, rows, reductions, stores, nextBlock));
      });
    clearPartials(e, offset, columns);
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

/// A task is a block of rows.
Size emitRowColumnLoops(Emitter &e) {
  RowPasses passes(e);
  Size tasks = e.body.extentOf(e.schedule.outer) * blockCount(e);
  e.forTasks(tasks, [&](const Int &block) {
    Range rows = enterBlock(e, block);
    Int width = e.extent(e.schedule.inner);
    Int offset = block * width;
    clearPartials(e, offset, {0, width});
    forRange(e.b, rows, 1, [&](const Int &row) {
      Emitter::Scope scope(e);
      e.enter(e.schedule.middle, row);
      passes.emitRow(e.schedule.middle, row, offset);
    });
  });
  return tasks;
}

Size emitColumnCombiningStep(Emitter &e) {
  Reductions reductions = Reductions::combinedLater(e);
  return forStrips(e, kStripColumns, e.schedule.outer, [&](const Int &outer) {
    Int blocks = e.size(blockCount(e));
    reductions.combineBlocks(blocks, /*hasLanes=*/true, [&](const Int &block) {
      Int offset = (outer * blocks + block) * e.extent(e.schedule.inner) + e.vectorCounter();
      return reductions.loadPartials(offset, /*hasLanes=*/true);
    });
    e.store(e.body.storesOver(e.body.allAxes() & ~setOf(e.schedule.middle)));
  });
}

} // namespace opweld::codegen::cpu
