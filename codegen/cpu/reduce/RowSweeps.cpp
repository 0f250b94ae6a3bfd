#include "codegen/cpu/reduce/RowSweeps.h"

#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/emit/VectorLoop.h"

#include "codegen/cpu/SumOrder.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

/// A reduction ties the lanes to the row, but streaming needs them tied to the addresses. If the
/// rows do not start on cache lines, one more sweep over a row that is in cache anyway serves both.
static bool needsSweepForStreaming(const Emitter &e) {
  return !e.body.extentOf(e.schedule.inner).exactDiv(kLanes) &&
         llvm::any_of(e.body.storesOver(e.body.allAxes()),
                      [&](unsigned store) { return e.mayStream(store); });
}

/// What follows a short run is a part of the next row. Rows further on would not stay in cache
/// while this one goes through all its runs.
static int64_t distanceAlongRuns(const Emitter &e, const AxisList &runs) {
  int64_t runBytes = e.body.extentOf(e.schedule.inner).estimate() * int64_t{sizeof(float)};
  return runs.empty()
             ? kPrefetchDistanceBytes
             : std::min(kPrefetchDistanceBytes, runBytes / kCacheLine * kCacheLine + kCacheLine);
}

static SweepPlan planFor(Emitter &e, const AxisList &runs, const Size &keptRunLength) {
  std::optional<Size> keptLength;
  Size length = e.body.extentOf(setOf(runs) | setOf(e.schedule.inner));
  if (length.estimate() <= e.options.core.longestKeptRow)
    keptLength = e.body.extentOf(runs) * keptRunLength;
  auto varies = [&](const Node &node) { return (node.axes & setOf(e.schedule.inner)) != 0; };
  return {e, varies, keptLength, needsSweepForStreaming(e)};
}

// Whole vectors are saved and restored, and may start anywhere in the run.
RowSweeps::RowSweeps(Emitter &e)
    : e(e), runs(e.schedule.deferred == Deferred::Columns ? AxisList() : e.schedule.middle),
      keptRunLength(alignUp(e.body.extentOf(e.schedule.inner), kLanes) + kLanes),
      plan(planFor(e, runs, keptRunLength)), sweeps(plan.sweeps) {}

void RowSweeps::prefetch(unsigned sweep) {
  SmallVector<NodeId> loads = loadsToPrefetch(e);
  int64_t pointBytes = 0;
  for (NodeId id : loads)
    pointBytes += byteWidth(e.body.nodes[id].type);
  int64_t runLength = e.body.extentOf(e.schedule.inner).estimate();
  Size rowBytes = e.body.extentOf(runs) * runLength * pointBytes;
  if (sweeps.size() == 1 || rowAxes.empty() || rowBytes.estimate() > kLongestPrefetchedRowBytes)
    return prefetchAhead(e, distanceAlongRuns(e, runs));
  if (loads.empty() || (e.mask() && runLength > kLanes))
    return;

  Size lead = ceilDiv(kRowLeadBytes * std::ssize(loads),
                      e.body.extentOf(runs) * e.body.extentOf(e.schedule.inner) * pointBytes);
  plan.shareOf(sweeps[sweep], 0, sweeps[sweep].cost)
      .prefetch(
          addressesToPrefetch(e, {{rowAxes, currentRow + e.size(lead)}, {e.schedule.inner, 0}}),
          e.extent(e.schedule.inner), e.vectorCounter(), e.b.lanes);
}

Values RowSweeps::emitVector(unsigned sweep, const Int &run, ValueRange partials) {
  const Sweep &current = sweeps[sweep];
  prefetch(sweep);
  plan.exchangeKept(current, run * e.size(keptRunLength) + e.vectorCounter());
  Values next = current.reductions.accumulateAlong(partials);
  if (e.schedule.deferred == Deferred::Columns && sweep + 1 == sweeps.size())
    Reductions::combinedLater(e).accumulateInMemory(columnOffset + e.vectorCounter());
  e.store(current.stores);
  return next;
}

RunBlocks RowSweeps::blocks() const {
  return {e.body.extentOf(runs), e.body.extentOf(e.schedule.inner)};
}

Values RowSweeps::emitBlock(unsigned sweep, const Int &band, const Int &piece) {
  const Reductions &reductions = sweeps[sweep].reductions;
  Range ofRuns = Range::piece(band, kRowsPerBlock, e.extent(runs));
  Range ofRun = Range::piece(piece, kElementsPerPiece, e.extent(e.schedule.inner));
  return reductions.combineLanes(reductions.combineSteps(ofRuns, 1, [&](const Int &run) {
    Emitter::Scope scope(e);
    e.enter(runs, run);
    e.hoist(sweeps[sweep].roots);
    return reductions.reducePiece(ofRun,
                                  [&](ValueRange pairs) { return emitVector(sweep, run, pairs); });
  }));
}

void RowSweeps::emitStoringSweep(unsigned sweep) {
  forRange(e.b, {0, e.extent(runs)}, 1, [&](const Int &run) {
    Emitter::Scope scope(e);
    e.enter(runs, run);
    e.hoist(sweeps[sweep].roots);
    forVectors(e, {0, e.extent(e.schedule.inner)}, sweeps[sweep].stores,
               [&] { emitVector(sweep, run, {}); });
  });
}

void RowSweeps::emitRow(const AxisList &rows, const Int &row, const Int &columnPartials) {
  rowAxes = rows;
  currentRow = row;
  columnOffset = columnPartials;
  if (runs.empty() && !e.body.extentOf(e.schedule.inner).exactDiv(kLanes))
    prefetchEnds(e, {0, e.extent(e.schedule.inner)}, sweeps.back().stores, {{rows, row + 1}});
  for (unsigned sweep = 0; sweep < sweeps.size(); ++sweep) {
    e.hoist(sweeps[sweep].roots);
    if (sweeps[sweep].reductions.empty())
      emitStoringSweep(sweep);
    else
      sweeps[sweep].reductions.combineBlocks(blocks(), [&](const Int &band, const Int &piece) {
        return emitBlock(sweep, band, piece);
      });
  }
  e.store(e.body.storesOver(e.body.allAxes() & ~setOf(runs) & ~setOf(e.schedule.inner)));
}

Values RowSweeps::emitSplitBlock(const Int &number) {
  e.hoist(sweeps.front().roots);
  auto [band, piece] = e.divide(number, runs, blocks().pieces);
  return emitBlock(0, band, piece);
}

} // namespace opweld::codegen::cpu
