#include "codegen/cpu/RowBlocks.h"

#include "codegen/cpu/VectorLoop.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

Size blockCount(const Emitter &e) {
  return ceilDiv(e.body.extentOf(e.schedule.middle), kRowsPerBlock);
}

Range rowsOfBlock(Emitter &e, const Int &block) {
  return Range::piece(block, kRowsPerBlock, e.extent(e.schedule.middle));
}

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
  Reductions reductions = Reductions::combinedLater(e);
  return forStrips(e, kStripColumns, e.schedule.outer, [&](const Int &outer) {
    Int blocks = e.size(blockCount(e));
    reductions.combineBlocks(blockCount(e), [&](const Int &block) {
      Int offset = (outer * blocks + block) * e.extent(e.schedule.inner) + e.vectorCounter();
      return reductions.loadPartials(offset);
    });
    e.store(e.body.storesOver(e.body.allAxes() & ~setOf(e.schedule.middle)));
  });
}

} // namespace opweld::codegen::cpu
