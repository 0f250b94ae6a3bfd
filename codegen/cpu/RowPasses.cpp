#include "codegen/cpu/RowPasses.h"

#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/VectorLoop.h"

#include "ir/kernel/CpuOrder.h"

using namespace mlir;
using namespace opweld::gk;
using opweld::gk::cpu::kLanes;

namespace opweld::codegen::cpu {

/// A reduction ties the lanes to the row, but streaming needs them tied to the addresses. If the
/// rows do not start on cache lines, one more pass over a row that is in cache anyway serves both.
static bool needsPassForStreaming(const Emitter &e) {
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

static PassPlan planFor(Emitter &e, const AxisList &runs, const Size &keptRunLength) {
  std::optional<Size> keptLength;
  if (e.body.extentOf(setOf(runs) | setOf(e.schedule.inner)).estimate() <= kLongestKeptRow)
    keptLength = e.body.extentOf(runs) * keptRunLength;
  auto varies = [&](const Node &node) { return (node.axes & setOf(e.schedule.inner)) != 0; };
  return {e, varies, keptLength, needsPassForStreaming(e)};
}

// Whole vectors are saved and restored, and may start anywhere in the run.
RowPasses::RowPasses(Emitter &e)
    : e(e), runs(e.schedule.kind == ScheduleKind::RowColumn ? AxisList() : e.schedule.middle),
      keptRunLength(alignUp(e.body.extentOf(e.schedule.inner), kLanes) + kLanes),
      plan(planFor(e, runs, keptRunLength)), passes(plan.passes) {}

void RowPasses::prefetch(unsigned pass) {
  SmallVector<NodeId> loads = loadsToPrefetch(e);
  int64_t pointBytes = 0;
  for (NodeId id : loads)
    pointBytes += byteWidth(e.body.nodes[id].type);
  int64_t runLength = e.body.extentOf(e.schedule.inner).estimate();
  Size rowBytes = e.body.extentOf(runs) * runLength * pointBytes;
  if (passes.size() == 1 || rowAxes.empty() || rowBytes.estimate() > kLongestPrefetchedRowBytes)
    return prefetchAhead(e, distanceAlongRuns(e, runs));
  if (loads.empty() || (e.mask() && runLength > kLanes))
    return;

  Size lead = ceilDiv(kRowLeadBytes * std::ssize(loads),
                      e.body.extentOf(runs) * e.body.extentOf(e.schedule.inner) * pointBytes);
  plan.shareOf(passes[pass], 0, passes[pass].cost)
      .prefetch(
          addressesToPrefetch(e, {{rowAxes, currentRow + e.size(lead)}, {e.schedule.inner, 0}}),
          e.extent(e.schedule.inner), e.vectorCounter(), e.b.lanes);
}

Values RowPasses::emitVector(unsigned pass, const Int &run, ValueRange partials) {
  const Pass &current = passes[pass];
  prefetch(pass);
  plan.exchangeKept(current, run * e.size(keptRunLength) + e.vectorCounter());
  Values next = current.reductions.accumulateAlong(partials);
  if (e.schedule.kind == ScheduleKind::RowColumn && pass + 1 == passes.size())
    Reductions::combinedLater(e).accumulateInMemory(columnOffset + e.vectorCounter());
  e.store(current.stores);
  return next;
}

Size RowPasses::blockCount() const {
  return gk::cpu::RunBlocks(e.body.extentOf(runs), e.body.extentOf(e.schedule.inner)).count;
}

Values RowPasses::emitBlock(unsigned pass, const Int &number) {
  const Reductions &reductions = passes[pass].reductions;
  gk::cpu::RunBlocks blocks(e.body.extentOf(runs), e.body.extentOf(e.schedule.inner));
  auto [group, piece] = e.divide(number, runs, blocks.piecesPerRun);
  Range ofRuns =
      runs.empty() ? Range{0, 1} : Range::piece(group, e.size(blocks.runsPerBlock), e.extent(runs));
  Range ofRun = Range::piece(piece, gk::cpu::kRunPiece, e.extent(e.schedule.inner));
  Values partials =
      forRange(e.b, ofRuns, 1, reductions.emptyPairs(), [&](const Int &run, ValueRange carried) {
        Emitter::Scope scope(e);
        e.enter(runs, run);
        e.hoist(passes[pass].roots);
        return forVectors(e, ofRun, carried,
                          [&](ValueRange values) { return emitVector(pass, run, values); });
      });
  return reductions.combineLanes(reductions.combinePairs(partials));
}

void RowPasses::emitStoringPass(unsigned pass) {
  forRange(e.b, {0, e.extent(runs)}, 1, [&](const Int &run) {
    Emitter::Scope scope(e);
    e.enter(runs, run);
    e.hoist(passes[pass].roots);
    forVectors(e, {0, e.extent(e.schedule.inner)}, passes[pass].stores,
               [&] { emitVector(pass, run, {}); });
  });
}

void RowPasses::emitRow(const AxisList &rows, const Int &row, const Int &columnPartials) {
  rowAxes = rows;
  currentRow = row;
  columnOffset = columnPartials;
  if (runs.empty() && !e.body.extentOf(e.schedule.inner).exactDiv(kLanes))
    prefetchEnds(e, {0, e.extent(e.schedule.inner)}, passes.back().stores, {{rows, row + 1}});
  for (unsigned pass = 0; pass < passes.size(); ++pass) {
    e.hoist(passes[pass].roots);
    if (passes[pass].reductions.empty())
      emitStoringPass(pass);
    else
      passes[pass].reductions.combineBlocks(
          e.size(blockCount()), /*hasLanes=*/false,
          [&](const Int &block) { return emitBlock(pass, block); });
  }
  e.store(e.body.storesOver(e.body.allAxes() & ~setOf(runs) & ~setOf(e.schedule.inner)));
}

Values RowPasses::emitSplitBlock(const Int &number) {
  e.hoist(passes.front().roots);
  return emitBlock(0, number);
}

} // namespace opweld::codegen::cpu
