#include "codegen/cpu/InterleavedRows.h"

#include "codegen/cpu/Reductions.h"
#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/VectorLoop.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Their vectors of partials stay in the first cache.
constexpr int64_t kRowsAtOnce = 128;

/// Reduces block `number` of each of `rows`, in the order of a row alone.
void emitBlocks(Emitter &e, const RunBlocks &blocks, const Int &number, const Range &rows) {
  const Schedule &loops = e.schedule;
  Range runs = Range::piece(number / e.size(blocks.pieces), kRowsPerBlock, e.extent(loops.middle));
  Range piece =
      Range::piece(number % e.size(blocks.pieces), kElementsPerPiece, e.extent(loops.inner));
  Reductions reductions = Reductions::combinedLater(e);
  SmallVector<unsigned> stores = e.body.storesOver(e.body.allAxes());
  SmallVector<Accumulator> sums;
  SmallVector<Pointer> partials;
  for (NodeId id : reductions.nodes()) {
    sums.emplace_back(e.b, e.body.nodes[id]);
    partials.push_back(e.scratch(kRowsAtOnce * kLanes, sums.back().partialType()));
  }
  auto placesOf = [&](const Int &row) {
    return llvm::map_to_vector(
        partials, [&](const Pointer &all) { return all + (row - rows.begin) * kLanes; });
  };

  forRange(e.b, rows, 1, [&](const Int &row) {
    for (auto [place, empty] : llvm::zip(placesOf(row), reductions.emptyPartials()))
      place.store(empty);
  });
  forRange(e.b, runs, 1, [&](const Int &run) {
    forRange(e.b, rows, 1, [&](const Int &row) {
      Emitter::Scope scope(e);
      e.enter(loops.middle, run);
      e.enter(loops.outer, row);
      e.hoist(reductions.operandsAnd(e.body.valuesOf(stores)));
      Values ofRun = reductions.reducePiece(piece, [&](ValueRange pairs) {
        prefetchAhead(e, kPrefetchDistanceBytes);
        Values next = reductions.accumulateAlong(pairs);
        e.store(stores);
        return next;
      });
      for (auto [place, sum, added] : llvm::zip(placesOf(row), sums, ofRun))
        place.store(sum.combine(place.loadVector(), added));
    });
  });
  forRange(e.b, rows, 1, [&](const Int &row) {
    Values lanes = llvm::map_to_vector(placesOf(row), [](auto &at) { return at.loadVector(); });
    reductions.storePartials(row * e.size(blocks.count()) + number, reductions.combineLanes(lanes));
  });
}

} // namespace

Size emitInterleavedRows(Emitter &e) {
  RunBlocks blocks(e.body.extentOf(e.schedule.middle), e.body.extentOf(e.schedule.inner));
  auto emitRows = [&](const Int &number, const Range &rows) {
    forRange(e.b, rows, kRowsAtOnce, [&](const Int &first) {
      emitBlocks(e, blocks, number, {first, min(first + kRowsAtOnce, rows.end)});
    });
  };
  return e.function.forTaskRuns(blocks.count(), e.body.extentOf(e.schedule.outer), 1, emitRows);
}

} // namespace opweld::codegen::cpu
