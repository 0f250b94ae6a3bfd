#include "codegen/cpu/reduce/RowBlocks.h"

#include "codegen/cpu/emit/Forms.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/vectors/Shuffles.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

Size blockCount(const Emitter &e) {
  return ceilDiv(e.body.extentOf(e.schedule.middle), kRowsPerBlock);
}

Range rowsOfBlock(Emitter &e, const Int &block) {
  return Range::piece(block, kRowsPerBlock, e.extent(e.schedule.middle));
}

Values descend(Emitter &e, const Range &rows, ValueRange initial, RowStep step) {
  return forRange(e.b, rows, 1, initial, [&](const Int &row, ValueRange partials) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, row);
    return step(row, partials);
  });
}

void descendInBlocks(Emitter &e, const Sweep &sweep, RowStep step) {
  e.hoist(sweep.roots);
  if (sweep.reductions.empty())
    descend(e, {0, e.extent(e.schedule.middle)}, {}, step);
  else
    sweep.reductions.combineBlocks(blockCount(e), [&](const Int &block) {
      return descend(e, rowsOfBlock(e, block), sweep.reductions.emptyPartials(), step);
    });
}

bool prefetchesWholeRows(const Emitter &e) {
  AxisList flat = e.schedule.middle;
  llvm::append_range(flat, e.schedule.inner);
  return llvm::all_of(loadsToPrefetch(e), [&](NodeId id) {
    return digitsOf(e.body, e.body.nodes[id].as<LoadNode>()->index, flat).size() == 1;
  });
}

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

Size combineRowBlocks(Emitter &e) {
  constexpr int64_t kFewLanes = 4, kManyBlocks = 1024;
  Reductions reductions = Reductions::combinedLater(e);
  Size blocks = blockCount(e);
  Size width = e.body.extentOf(e.schedule.inner);
  auto combine = [&](const Int &outer) {
    reductions.combineBlocks(blocks, [&](const Int &block) {
      return reductions.loadPartials((outer * e.size(blocks) + block) * e.size(width) +
                                     e.vectorCounter());
    });
  };
  auto store = [&] { e.store(e.body.storesOver(e.body.allAxes() & ~setOf(e.schedule.middle))); };
  auto inStrips = [&] {
    return forStrips(e, kStripColumns, e.schedule.outer, [&](const Int &outer) {
      combine(outer);
      store();
    });
  };
  // One thread takes all the blocks of a few columns, so their totals get no more lanes than
  // needed.
  auto inFewLanes = [&] {
    e.forTasks(e.body.extentOf(e.schedule.outer), [&](const Int &outer) {
      e.enter(e.schedule.outer, outer);
      e.b.lanes = kFewLanes;
      e.enterVector(0, e.size(width));
      combine(outer);
      e.b.lanes = kLanes;
      e.enterVector(0, e.size(width));
      for (NodeId id : reductions.nodes())
        e.define(id, concatenate(e.b, Values(kLanes / kFewLanes, e.value(id))));
      store();
    });
    return e.body.extentOf(e.schedule.outer);
  };
  bool mayPay = !e.schedule.inner.empty() && !width.exactDiv(kLanes) &&
                (!blocks.isConstant() || blocks.constant() > kManyBlocks);
  return emitEither(e, mayPay ? min(width, 1) - exceeds(width, kFewLanes) : 0, inFewLanes,
                    inStrips);
}

} // namespace opweld::codegen::cpu
