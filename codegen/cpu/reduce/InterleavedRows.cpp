#include "codegen/cpu/reduce/InterleavedRows.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/reduce/SweepPlan.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Their vectors of partials stay in the first cache.
constexpr int64_t kRowsAtOnce = 128;
/// Enough to fill the waits of one row with the work of others.
constexpr int64_t kMinRowsAtOnce = 8;
/// A core reads a few streams faster than one, and a row's partials are then stored less often.
constexpr int64_t kRunsAtOnce = 4;

/// Rows that advance together, each in the order of a row alone.
class Batch {
public:
  /// Each kept value gets `keptLength` elements for each run.
  Batch(Emitter &e, int64_t maxRows, const std::optional<Size> &keptLength);

  /// Goes over a block of each row. `finish` gets the row and the partial results of the block.
  void sweep(const Sweep &sweep, const Range &runs, const Range &piece,
             llvm::function_ref<void(const Int &, ValueRange)> finish);
  /// Also defines the results that it has for that row.
  void enterRow(const Int &row);
  /// Goes over all of each row, and keeps the results for later sweeps.
  void sweepWhole(const Sweep &whole);
  void forRows(llvm::function_ref<void(Int)> body);

  SweepPlan plan;
  Range rows;

private:
  Emitter &e;
  int64_t maxRows;
  Size keptLength;
  SmallVector<std::pair<NodeId, Pointer>> results;
};

Batch::Batch(Emitter &e, int64_t maxRows, const std::optional<Size> &keptLength)
    : plan(
          e, [&](const Node &node) { return (node.axes & setOf(e.schedule.inner)) != 0; },
          keptLength ? std::optional(*keptLength * e.body.extentOf(e.schedule.middle) * maxRows)
                     : std::nullopt,
          /*storesApart=*/false),
      e(e), maxRows(maxRows), keptLength(keptLength.value_or(0)) {}

void Batch::forRows(llvm::function_ref<void(Int)> body) {
  forRange(e.b, rows, 1, [&](const Int &row) {
    Emitter::Scope scope(e);
    body(row);
  });
}

void Batch::enterRow(const Int &row) {
  e.enter(e.schedule.outer, row);
  for (const auto &[id, values] : results)
    e.define(id, (values + (row - rows.begin)).load());
}

void Batch::sweepWhole(const Sweep &whole) {
  SmallVector<std::pair<NodeId, Pointer>> added;
  for (NodeId id : whole.reductions.nodes())
    added.emplace_back(id, e.scratch(maxRows, registerType(e.body.nodes[id].type)));
  sweep(whole, {0, e.extent(e.schedule.middle)}, {0, e.extent(e.schedule.inner)},
        [&](const Int &row, ValueRange partials) {
          whole.reductions.combineBlocks(1, [&](const Int &) { return Values(partials); });
          for (const auto &[id, values] : added)
            (values + (row - rows.begin)).store(e.value(id));
        });
  llvm::append_range(results, added);
}

void Batch::sweep(const Sweep &sweep, const Range &runs, const Range &piece,
                  llvm::function_ref<void(const Int &, ValueRange)> finish) {
  const Reductions &reductions = sweep.reductions;
  SmallVector<Accumulator> sums;
  SmallVector<Pointer> partials;
  for (NodeId id : reductions.nodes()) {
    sums.emplace_back(e.b, e.body.nodes[id]);
    partials.push_back(e.scratch(maxRows * kLanes, sums.back().partialType()));
  }
  auto placesOf = [&](const Int &row) {
    return llvm::map_to_vector(
        partials, [&](const Pointer &all) { return all + (row - rows.begin) * kLanes; });
  };
  auto partialsOf = [&](const Int &row) -> Values {
    return llvm::map_to_vector(placesOf(row), [](const Pointer &at) { return at.loadVector(); });
  };

  forRows([&](const Int &row) {
    for (auto [place, empty] : llvm::zip(placesOf(row), reductions.emptyPartials()))
      place.store(empty);
  });
  auto addRun = [&](const Int &row, const Int &run, ValueRange before) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, run);
    e.hoist(sweep.roots);
    Int kept = (run * maxRows + row - rows.begin) * e.size(keptLength);
    Values after = reductions.reducePiece(piece, [&](ValueRange pairs) {
      if (&sweep == &plan.sweeps.front())
        prefetchAhead(e, kPrefetchDistanceBytes);
      plan.exchangeKept(sweep, kept + e.vectorCounter());
      Values next = reductions.accumulateAlong(pairs);
      e.store(sweep.stores);
      return next;
    });
    for (auto [sum, earlier, added] : llvm::zip(sums, before, after))
      added = sum.combine(earlier, added);
    return after;
  };
  // Stores that go past the cache take up to three times as long if they jump.
  int64_t runsAtOnce = sweep.stores.empty() || e.options.streams == 0 ? kRunsAtOnce : 1;
  forRange(e.b, runs, runsAtOnce, [&](const Int &first) {
    forRows([&](const Int &row) {
      enterRow(row);
      e.hoist(sweep.roots);
      Values after =
          forRange(e.b, {first, min(first + runsAtOnce, runs.end)}, 1, partialsOf(row),
                   [&](const Int &run, ValueRange before) { return addRun(row, run, before); });
      for (auto [place, partial] : llvm::zip(placesOf(row), after))
        place.store(partial);
    });
  });
  forRows([&](const Int &row) { finish(row, reductions.combineLanes(partialsOf(row))); });
}

/// Runs `body` for the rows of the call's tasks in each of `blocks`, some at a time.
Size forBatches(Emitter &e, const Size &blocks, int64_t maxRows,
                llvm::function_ref<void(const Int &, const Range &)> body) {
  auto cut = [&](const Int &block, const Range &rows) {
    forRange(e.b, rows, maxRows,
             [&](const Int &first) { body(block, {first, min(first + maxRows, rows.end)}); });
  };
  return e.function.forTaskRuns(blocks, e.body.extentOf(e.schedule.outer), 1, cut);
}

} // namespace

Size emitInterleavedRows(Emitter &e) {
  const Schedule &loops = e.schedule;
  RunBlocks blocks(e.body.extentOf(loops.middle), e.body.extentOf(loops.inner));
  Batch batch(e, kRowsAtOnce, std::nullopt);
  const Sweep &sweep = batch.plan.sweeps.front();
  return forBatches(e, blocks.count(), kRowsAtOnce, [&](const Int &block, const Range &rows) {
    Int pieces = e.size(blocks.pieces);
    batch.rows = rows;
    batch.sweep(sweep, Range::piece(block / pieces, kRowsPerBlock, e.extent(loops.middle)),
                Range::piece(block % pieces, kElementsPerPiece, e.extent(loops.inner)),
                [&](const Int &row, ValueRange partials) {
                  sweep.reductions.storePartials(row * e.size(blocks.count()) + block, partials);
                });
  });
}

bool hasSmallInterleavedRows(const Body &body, const Schedule &schedule) {
  Size runs = body.extentOf(schedule.middle);
  Size elements = runs * alignUp(body.extentOf(schedule.inner), kLanes);
  return hasInterleavedRows(schedule) && runs.isConstant() && elements.isConstant() &&
         elements.constant() * kMinRowsAtOnce <= kElementsPerGroup &&
         body.extentOf(schedule.outer).estimate() >= kRowsAtOnce;
}

Size emitSmallInterleavedRows(Emitter &e) {
  static_assert(kElementsPerGroup / kMinRowsAtOnce <= kRowsPerBlock * kLanes, "a row is one block");
  const Schedule &loops = e.schedule;
  Size length = alignUp(e.body.extentOf(loops.inner), kLanes);
  int64_t maxRows = kElementsPerGroup / (length * e.body.extentOf(loops.middle)).constant();
  Batch batch(e, maxRows, length);
  return forBatches(e, 1, maxRows, [&](const Int &, const Range &rows) {
    batch.rows = rows;
    for (const Sweep &sweep : batch.plan.sweeps)
      batch.sweepWhole(sweep);
    batch.forRows([&](const Int &row) {
      batch.enterRow(row);
      e.store(e.body.storesOver(setOf(loops.outer)));
    });
  });
}

} // namespace opweld::codegen::cpu
