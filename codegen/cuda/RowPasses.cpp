#include "codegen/cuda/RowPasses.h"

#include "codegen/cuda/Tuning.h"

using namespace mlir;
using namespace opweld::gk;
using namespace opweld::gk::gpu;

namespace opweld::codegen::cuda {

/// Enough that one block holds all of the row's lanes.
static int64_t lanesPerThread(const Emitter &e) {
  Size rowLanes = laneCount(e.extent(e.schedule.inner));
  int64_t fewest = (rowLanes.isConstant() ? rowLanes.constant() : kMaxLanes) / kBlockThreads;
  return std::max(fewest, e.lanesFor(e.schedule.inner, kGranule));
}

RowPasses::RowPasses(Emitter &e)
    : e(e), length(e.extent(e.schedule.inner)), lanes(lanesPerThread(e)),
      teamThreads(max(floorDiv(laneCount(length), lanes), 1)),
      teamsPerBlock(floorDiv(kBlockThreads, teamThreads)),
      steps(ceilDiv(length, teamThreads * lanes)),
      chunks(ceilDiv(length, kMaxLanes * kStepsPerChunk)), rank(e.id() % e.size(teamThreads)),
      teamNumber(e.block() * e.size(teamsPerBlock)), columnSums(Reductions::combinedLater(e)) {
  if (teamsPerBlock != 1)
    teamNumber = teamNumber + e.id() / e.size(teamThreads);
  if (e.schedule.kind == ScheduleKind::Split)
    passes.push_back({Reductions::combinedLater(e)});
  for (unsigned count = passCount(e.body, e.schedule); passes.size() < count;)
    passes.push_back({Reductions::ofPass(e, passes.size())});
  // Only the last pass stores, so an update in place cannot overwrite what a pass still needs.
  passes.back().stores = e.body.storesOver(e.body.allAxes());
  for (Pass &pass : passes)
    pass.roots = pass.reductions.operandsAnd(e.body.valuesOf(pass.stores));
  if (e.schedule.kind == ScheduleKind::RowColumn)
    passes.back().roots = columnSums.operandsAnd(passes.back().roots);
  staysInRegisters = (passes.size() > 1 || e.schedule.kind == ScheduleKind::RowColumn) &&
                     chunks == 1 && fitsRegisters();
}

/// Counts the values that one pass computes for each element and a later one uses.
bool RowPasses::fitsRegisters() const {
  auto isPerElement = [&](NodeId id) { return e.body.nodes[id].axes & setOf(e.schedule.inner); };
  constexpr unsigned kNever = ~0U;
  SmallVector<unsigned> born(e.body.nodes.size(), kNever), lastUse(e.body.nodes.size());
  SmallVector<NodeId> computed;
  for (auto [number, pass] : llvm::enumerate(passes)) {
    for (SmallVector<NodeId> pending = pass.roots; !pending.empty();) {
      NodeId id = pending.pop_back_val();
      lastUse[id] = number;
      if (born[id] != kNever || !isPerElement(id))
        continue;
      born[id] = number;
      computed.push_back(id);
      llvm::append_range(pending, e.body.nodes[id].operands);
    }
  }
  int64_t most = 0;
  for (unsigned number = 0; number < passes.size(); ++number) {
    int64_t live = 0;
    for (NodeId id : computed)
      if (born[id] <= number && number < lastUse[id])
        live += llvm::divideCeil(byteWidth(e.body.nodes[id].type), 4);
    most = std::max(most, live);
  }
  for (NodeId id : columnSums.operandsAnd())
    most += llvm::divideCeil(byteWidth(e.body.nodes[id].type), 4);
  int64_t elements = steps.constant() * lanes;
  return most * elements <= kRowRegisters && e.costOf(computed) * elements <= kRowInstructions;
}

Point RowPasses::enterStep(const Point &row, const Int &step, const Size &stepsReached) {
  return e.enter(row, e.schedule.inner, (step * e.size(teamThreads) + rank) * lanes,
                 stepsReached * teamThreads * lanes, lanes);
}

static const Int &columnOf(const Point &point) {
  return (point.lanes > 1 ? point.vector : point.loops.back()).counter;
}

void RowPasses::addToColumns(const Point &row, Point &point) {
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

Values RowPasses::emitStep(const Point &row, Point &point, const Pass &pass, ValueRange partials) {
  Values next = pass.reductions.accumulate(point, partials, e.lanesInside(point));
  if (columns && &pass == &passes.back())
    addToColumns(row, point);
  e.storeAt(point, pass.stores);
  return next;
}

Values RowPasses::sweepRegisters(const Point &row, const Pass &pass) {
  for (Point &point : kept)
    for (auto [own, shared] : llvm::zip(point.values, row.values))
      own = own ? own : shared;
  Values partials = pass.reductions.emptyPartials(lanes);
  // The loaded values stay in registers anyway, so the first pass asks for all of them at once.
  size_t batch = &pass == &passes.front() ? kept.size() : e.batchFor(kept[0], pass.roots, lanes);
  for (size_t step = 0; step < kept.size(); ++step) {
    if (step % batch == 0)
      e.fetch(MutableArrayRef(kept).drop_front(step).take_front(batch), pass.roots);
    partials = emitStep(row, kept[step], pass, partials);
  }
  return partials;
}

/// A batch divides a chunk, so only the row's last one can reach too far.
Values RowPasses::sweepMemory(const Point &row, const Pass &pass, const Int &firstStep,
                              const Int &count) {
  int64_t batch = e.batchFor(row, pass.roots, lanes);
  if (steps.isConstant())
    batch = std::min(batch, steps.constant());
  auto emitBatch = [&](const Int &number, ValueRange carried) {
    SmallVector<Point, 0> points;
    for (int64_t step = 0; step < batch; ++step)
      points.push_back(enterStep(row, firstStep + number * batch + step,
                                 alignUp(steps, batch) - (batch - 1 - step)));
    e.fetch(points, pass.roots);
    Values partials = carried;
    for (Point &point : points)
      partials = emitStep(row, point, pass, partials);
    return partials;
  };
  return e.repeat(ceilDiv(count, batch), pass.reductions.emptyPartials(lanes), emitBatch);
}

Values RowPasses::reduceChunk(const Point &row, const Pass &pass, const Int &chunk) {
  Int first = chunk * kStepsPerChunk;
  Int count =
      steps.exactDiv(kStepsPerChunk) ? kStepsPerChunk : min(e.size(steps) - first, kStepsPerChunk);
  Values partials =
      staysInRegisters ? sweepRegisters(row, pass) : sweepMemory(row, pass, first, count);
  return pass.reductions.combineThreads(pass.reductions.combineLanes(partials), 1, teamThreads);
}

/// A team with several chunks has at least as many threads as there are slots. Each run of that
/// many threads keeps a copy of the slots.
Values RowPasses::reduceRow(const Point &row, const Pass &pass) {
  if (chunks == 1)
    return reduceChunk(row, pass, 0);
  Size slots = slotCount(chunks);
  auto addChunk = [&](const Int &chunk, ValueRange totals) {
    Values partials = reduceChunk(row, pass, chunk);
    Int slot = chunk % kMaxSlots;
    return pass.reductions.addChunk(totals, partials, e.isEqual(rank % e.size(slots), slot));
  };
  Values totals = e.repeat(e.size(chunks), pass.reductions.emptyTotals(1), addChunk);
  return pass.reductions.combineThreads(totals, 1, slots);
}

void RowPasses::emitRow(Point row, Columns *sums) {
  columns = sums;
  kept.clear();
  for (int64_t step = 0; staysInRegisters && step < steps.constant(); ++step)
    kept.push_back(enterStep(row, step, step + 1));
  for (const Pass &pass : passes) {
    e.hoist(row, pass.roots);
    if (!pass.reductions.empty())
      pass.reductions.define(row, reduceRow(row, pass));
    else if (staysInRegisters)
      sweepRegisters(row, pass);
    else
      sweepMemory(row, pass, 0, e.size(steps));
  }
  e.storeShared(row, e.body.storesOver(row.bound), rank);
}

void RowPasses::emitSplitChunk(Point row, const Int &chunk, const Int &position) {
  const Pass &pass = passes.front();
  e.hoist(row, pass.roots);
  Values partials = reduceChunk(row, pass, chunk);
  e.when(e.both(row.isReal, e.isEqual(rank, 0)),
         [&] { pass.reductions.storePartials(position, partials); });
}

Values RowPasses::emptyColumnPartials() const {
  Values partials;
  for (int64_t step = 0; staysInRegisters && step < steps.constant(); ++step)
    llvm::append_range(partials, columnSums.emptyPartials(lanes));
  return partials;
}

void RowPasses::storeColumnPartials(const Point &row, const Columns &sums) {
  for (int64_t step = 0; staysInRegisters && step < steps.constant(); ++step) {
    Point point = enterStep(row, step, step + 1);
    ValueRange own = ArrayRef(sums.partials).slice(step * columnSums.size(), columnSums.size());
    e.when(point.isReal, [&] { columnSums.storePartials(sums.position + columnOf(point), own); });
  }
}

} // namespace opweld::codegen::cuda
