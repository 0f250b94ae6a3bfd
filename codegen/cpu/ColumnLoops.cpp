// Strip, Column and RowColumn: the schedules that reduce the middle loop with vectors along a kept
// axis. Partial results are laid out as [outer, block of rows, inner].

#include "codegen/cpu/RowPasses.h"
#include "codegen/cpu/Schedules.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/VectorLoop.h"
#include "ir/kernel/CpuOrder.h"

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
Values descend(Emitter &e, const Range &rows, const Reductions &reductions, ValueRange initial,
               ArrayRef<unsigned> stores, llvm::function_ref<void(Int)> prefetch) {
  return forRange(e.b, rows, 1, initial, [&](const Int &row, ValueRange carried) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, row);
    prefetch(row);
    Values partials = reductions.accumulate(carried);
    e.store(stores);
    return partials;
  });
}

/// Whether whole rows follow each other in all that is prefetched. The next ones can then be
/// fetched as they lie in memory, although they will be read column by column.
bool prefetchesWholeRows(const Emitter &e) {
  AxisList flat = e.schedule.middle;
  llvm::append_range(flat, e.schedule.inner);
  return llvm::all_of(loadsToPrefetch(e), [&](NodeId id) {
    return digitsOf(e.body, e.body.nodes[id].as<LoadNode>()->index, flat).size() == 1;
  });
}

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

/// Adds `rows` to the partial results at `offset`, a few rows at a time, so that those are loaded
/// and stored less often than the operands.
void sweep(Emitter &e, const Range &rows, const Range &columns, const Int &offset) {
  const Schedule &schedule = e.schedule;
  Reductions reductions = Reductions::combinedLater(e);
  Size width = e.body.extentOf(schedule.inner);
  Size isWide = min(floorDiv(width, kNarrowColumns + 1), 1);
  Int height = e.size(kRowsPerBlock - isWide * (kRowsPerBlock - kRowsPerSweep));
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
                                              reductions.loadPartials(place, /*hasLanes=*/true), {},
                                              prefetch));
    });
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
  auto varies = [&](const Node &node) { return (node.axes & setOf(e.schedule.middle)) != 0; };
  PassPlan plan(e, varies, std::nullopt, /*storesApart=*/false);
  return forStrips(e, kStripColumns, e.schedule.outer, [&](const Int &outer) {
    for (const Pass &pass : plan.passes) {
      auto over = [&](const Range &rows) {
        return descend(e, rows, pass.reductions, pass.reductions.emptyPartials(), pass.stores,
                       [&](const Int &row) {
                         prefetchStrip(e, plan.shareOf(pass, 0, pass.cost), outer, row);
                       });
      };
      e.hoist(pass.roots);
      if (pass.reductions.empty())
        over({0, e.extent(e.schedule.middle)});
      else
        pass.reductions.combineBlocks(
            e.size(blockCount(e)), /*hasLanes=*/true,
            [&](const Int &block) { return over(rowsOfBlock(e, block)); });
    }
    e.store(e.body.storesOver(e.body.allAxes() & ~setOf(e.schedule.middle)));
  });
}

/// A task is a piece of the columns of one block. If it stores, it goes row after row, as memory
/// lies.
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
    clearPartials(e, offset, columns);
    if (stores.empty())
      return sweep(e, rows, columns, offset);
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
