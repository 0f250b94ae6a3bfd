#include "codegen/cuda/RowSweeps.h"

#include "codegen/cuda/Tuning.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

/// Enough that one block holds all of the row's lanes.
static int64_t lanesPerThread(const Emitter &e) {
  Size rowLanes = laneCount(e.extent(e.schedule.inner));
  int64_t minLanes = (rowLanes.isConstant() ? rowLanes.constant() : kMaxLanes) / kBlockThreads;
  return std::max(minLanes, e.lanesFor(e.schedule.inner, kGranule));
}

RowSweeps::RowSweeps(Emitter &e)
    : e(e), length(e.extent(e.schedule.inner)), lanes(lanesPerThread(e)),
      teamThreads(max(floorDiv(laneCount(length), lanes), 1)),
      teamsPerBlock(floorDiv(kBlockThreads, teamThreads)),
      steps(ceilDiv(length, teamThreads * lanes)),
      chunks(ceilDiv(length, kMaxLanes * kStepsPerChunk)), rank(e.id() % e.size(teamThreads)),
      teamNumber(e.block() * e.size(teamsPerBlock)),
      sweeps(planSweeps<Sweep>(e, /*storesApart=*/false)),
      columnSums(Reductions::combinedLater(e)) {
  if (teamsPerBlock != 1)
    teamNumber = teamNumber + e.id() / e.size(teamThreads);
  staysInRegisters = (sweeps.size() > 1 || e.schedule.deferred == Deferred::Columns) &&
                     chunks == 1 && fitsRegisters();
}

/// Counts the values that one sweep computes for each element and a later one uses.
bool RowSweeps::fitsRegisters() const {
  auto isPerElement = [&](NodeId id) { return e.body.nodes[id].axes & setOf(e.schedule.inner); };
  constexpr unsigned kNever = ~0U;
  SmallVector<unsigned> born(e.body.nodes.size(), kNever), lastUse(e.body.nodes.size());
  SmallVector<NodeId> computed;
  for (auto [number, sweep] : llvm::enumerate(sweeps)) {
    for (SmallVector<NodeId> pending = sweep.roots; !pending.empty();) {
      NodeId id = pending.pop_back_val();
      lastUse[id] = number;
      if (born[id] != kNever || !isPerElement(id))
        continue;
      born[id] = number;
      computed.push_back(id);
      llvm::append_range(pending, e.body.nodes[id].operands);
    }
  }
  int64_t peak = 0;
  for (unsigned number = 0; number < sweeps.size(); ++number) {
    int64_t live = 0;
    for (NodeId id : computed)
      if (born[id] <= number && number < lastUse[id])
        live += llvm::divideCeil(byteWidth(e.body.nodes[id].type), 4);
    peak = std::max(peak, live);
  }
  for (NodeId id : columnSums.operandsAnd())
    peak += llvm::divideCeil(byteWidth(e.body.nodes[id].type), 4);
  int64_t elements = steps.constant() * lanes;
  return peak * elements <= kRowRegisters && e.costOf(computed) * elements <= kRowInstructions;
}

Point RowSweeps::enterOuter(const Size &teams) const {
  Size reach =
      reachFor(teams) == teams ? e.extent(e.schedule.outer) : e.extent(e.schedule.outer) + 1;
  return e.enter(e.origin(), e.schedule.outer, team() / e.size(e.partials.chunks), reach);
}

Point RowSweeps::enterStep(const Point &row, const Int &step, const Size &stepsReached) {
  return e.enter(row, e.schedule.inner, (step * e.size(teamThreads) + rank) * lanes,
                 stepsReached * teamThreads * lanes, lanes);
}

static const Int &columnOf(const Point &point) {
  return (point.lanes > 1 ? point.vector : point.loops.back()).counter;
}

void RowSweeps::addToColumns(const Point &row, Point &point) {
  if (staysInRegisters) {
    auto own = MutableArrayRef(columns->partials)
                   .slice((&point - kept.data()) * columnSums.size(), columnSums.size());
    llvm::copy(columnSums.accumulate(point, own, row.isReal), own.begin());
    return;
  }
  for (NodeId id : columnSums.operandsAnd())
    e.value(point, id);
  e.when(point.isReal, [&] {
    Int position = columns->position + columnOf(point);
    Values partials = e.branch(
        columns->isFirst, [&] { return columnSums.emptyPartials(lanes); },
        [&] { return columnSums.loadPartials(position, lanes); });
    columnSums.storePartials(position, columnSums.accumulate(point, partials, {}));
  });
}

Values RowSweeps::emitStep(const Point &row, Point &point, const Sweep &sweep,
                           ValueRange partials) {
  Values next = sweep.reductions.accumulate(point, partials, e.lanesInside(point));
  if (columns && &sweep == &sweeps.back())
    addToColumns(row, point);
  e.storeAt(point, sweep.stores);
  return next;
}

Values RowSweeps::sweepRegisters(const Point &row, const Sweep &sweep) {
  for (Point &point : kept)
    for (auto [own, shared] : llvm::zip(point.values, row.values))
      own = own ? own : shared;
  Values partials = sweep.reductions.emptyPartials(lanes);
  // The loaded values stay in registers anyway, so the first sweep asks for all of them at once.
  size_t batch = &sweep == &sweeps.front() ? kept.size() : e.batchFor(kept[0], sweep.roots, lanes);
  for (size_t step = 0; step < kept.size(); ++step) {
    if (step % batch == 0)
      e.fetch(MutableArrayRef(kept).drop_front(step).take_front(batch), sweep.roots);
    partials = emitStep(row, kept[step], sweep, partials);
  }
  return partials;
}

/// A batch divides a chunk, so only the row's last one can reach too far.
Values RowSweeps::sweepMemory(const Point &row, const Sweep &sweep, const Int &firstStep,
                              const Int &count) {
  int64_t batch = e.batchFor(row, sweep.roots, lanes);
  if (steps.isConstant())
    batch = std::min(batch, steps.constant());
  auto emitBatch = [&](const Int &number, ValueRange carried) {
    SmallVector<Point, 0> points;
    for (int64_t step = 0; step < batch; ++step)
      points.push_back(enterStep(row, firstStep + number * batch + step,
                                 alignUp(steps, batch) - (batch - 1 - step)));
    e.fetch(points, sweep.roots);
    Values partials = carried;
    for (Point &point : points)
      partials = emitStep(row, point, sweep, partials);
    return partials;
  };
  return e.repeat(ceilDiv(count, batch), sweep.reductions.emptyPartials(lanes), emitBatch);
}

Values RowSweeps::reduceChunk(const Point &row, const Sweep &sweep, const Int &chunk) {
  Int first = chunk * kStepsPerChunk;
  Int count =
      steps.exactDiv(kStepsPerChunk) ? kStepsPerChunk : min(e.size(steps) - first, kStepsPerChunk);
  Values partials =
      staysInRegisters ? sweepRegisters(row, sweep) : sweepMemory(row, sweep, first, count);
  return sweep.reductions.combineThreads(sweep.reductions.combineLanes(partials), 1, teamThreads);
}

/// A team with several chunks has at least as many threads as there are slots. Each run of that
/// many threads keeps a copy of the slots.
Values RowSweeps::reduceRow(const Point &row, const Sweep &sweep) {
  if (chunks == 1)
    return reduceChunk(row, sweep, 0);
  Size slots = slotCount(chunks);
  auto addChunk = [&](const Int &chunk, ValueRange totals) {
    Values partials = reduceChunk(row, sweep, chunk);
    Int slot = chunk % kMaxSlots;
    return sweep.reductions.addChunk(totals, partials, e.isEqual(rank % e.size(slots), slot));
  };
  Values totals = e.repeat(e.size(chunks), sweep.reductions.emptyTotals(1), addChunk);
  return sweep.reductions.combineThreads(totals, 1, slots);
}

void RowSweeps::emitRow(Point row, Columns *sums) {
  columns = sums;
  kept.clear();
  for (int64_t step = 0; staysInRegisters && step < steps.constant(); ++step)
    kept.push_back(enterStep(row, step, step + 1));
  for (const Sweep &sweep : sweeps) {
    e.hoist(row, sweep.roots);
    if (!sweep.reductions.empty())
      sweep.reductions.define(row, reduceRow(row, sweep));
    else if (staysInRegisters)
      sweepRegisters(row, sweep);
    else
      sweepMemory(row, sweep, 0, e.size(steps));
  }
  e.storeShared(row, e.body.storesOver(row.bound), rank);
}

void RowSweeps::emitSplitChunk(Point row, const Int &chunk, const Int &position) {
  const Sweep &sweep = sweeps.front();
  e.hoist(row, sweep.roots);
  Values partials = reduceChunk(row, sweep, chunk);
  e.when(e.both(row.isReal, e.isEqual(rank, 0)),
         [&] { sweep.reductions.storePartials(position, partials); });
}

Values RowSweeps::emptyColumnPartials() const {
  Values partials;
  for (int64_t step = 0; staysInRegisters && step < steps.constant(); ++step)
    llvm::append_range(partials, columnSums.emptyPartials(lanes));
  return partials;
}

void RowSweeps::storeColumnPartials(const Point &row, const Columns &sums) {
  for (int64_t step = 0; staysInRegisters && step < steps.constant(); ++step) {
    Point point = enterStep(row, step, step + 1);
    ValueRange own = ArrayRef(sums.partials).slice(step * columnSums.size(), columnSums.size());
    e.when(point.isReal, [&] { columnSums.storePartials(sums.position + columnOf(point), own); });
  }
}

} // namespace opweld::codegen::cuda
