#include "codegen/cpu/groups/GroupLoops.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/emit/Forms.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/groups/GroupColumns.h"
#include "codegen/cpu/groups/GroupValues.h"
#include "codegen/cpu/groups/SingleElementRows.h"
#include "codegen/cpu/reduce/SweepPlan.h"
#include "codegen/cpu/transpose/TileTranspose.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// What starting the loop over one row costs, in instructions. The partial results of a run-time
/// length go through the loops over chunks and vectors.
constexpr int64_t kCostOfRow = 8;
constexpr int64_t kCostOfRunTimeReduction = 8;

bool reducesRows(const Emitter &e) { return e.body.kind() == BodyKind::Rows; }

bool hasWholeVectors(const Emitter &e) {
  return e.body.extentOf(e.schedule.inner).exactDiv(kLanes).has_value();
}

/// 1 if `sweep` goes row by row, which reduces each to one vector in registers, and 0 if it goes
/// across the rows. The former spares broadcasting and staging, but starts a loop for each row and
/// wastes the lanes past its end.
Size goesByRows(const Emitter &e, const Sweep &sweep) {
  Size length = e.body.extentOf(e.schedule.inner);
  if (!reducesRows(e))
    return 0;
  if (hasWholeVectors(e))
    return 1;
  // Across rows, a saved operand is reduced from where it is kept.
  if (sweepCount(e.body, e.schedule) == 1 || (!sweep.saved.empty() && !length.isConstant()))
    return 0;
  Size padding = alignUp(length, kLanes) - length;
  bool hasLoops = !length.isConstant() && !sweep.reductions.empty();
  Size wasted = padding * sweep.cost + kLanes * (kCostOfRow + hasLoops * kCostOfRunTimeReduction);
  Size pays = 1 - exceeds(wasted, kCostOfGoingAcross * length);
  // Row by row, stores stream only if they are whole vectors.
  return sweep.stores.empty() ? pays : pays * (1 - min(padding, 1));
}

/// Groups start on whole vectors, and where columns are reduced on whole sets of blocks.
Size rowsOfGroup(const Emitter &e, const RowGroups &groups) {
  Size length = e.body.extentOf(e.schedule.inner);
  int64_t unit = e.schedule.hasCombiningStep() ? kBlocksInFlight * kRowsPerBlock
                 : length.exactDiv(2)          ? kLanes
                                               : kLongVector;
  Size rows = floorDiv(kElementsPerGroup, length);
  if (e.schedule.transposes)
    rows = max(rows, min(2 * kTileRows, floorDiv(kTileElements, length)));
  // Groups of like size, since a small last one would prefetch only part of the next.
  Size units = ceilDiv(e.body.extentOf(groups.rows), unit);
  return max(ceilDiv(units, ceilDiv(units, max(floorDiv(rows, unit), 1))), 1) * unit;
}

/// `forVectors` for a row of run-time length that is too short to pay for long vectors. Only the
/// row's end can be a partial vector, so its mask is the same for all rows.
Values forFewVectors(Emitter &e, const Range &range, bool mayHaveRest, ValueRange carried,
                     llvm::function_ref<Values(ValueRange)> body) {
  auto at = [&](const Int &counter, std::optional<Int> count, ValueRange values) {
    Emitter::Scope scope(e);
    e.enterVector(counter, count);
    return body(values);
  };
  Int rest = mayHaveRest ? range.end % kLanes : 0;
  Values whole = forRange(
      e.b, {range.begin, range.end - rest}, kLanes, carried,
      [&](const Int &counter, ValueRange values) { return at(counter, std::nullopt, values); });
  return ifPositive(e.b, rest, whole, [&] {
    Int length = e.extent(e.laneAxes());
    return at(length - length % kLanes, length % kLanes, whole);
  });
}

class Group {
public:
  Group(Emitter &e, const RowGroups &groups);
  Size emitTasks();

private:
  /// For each vector of a sweep, what it takes to reduce its operands afterwards. That prefetches
  /// too only where no later sweep can.
  int64_t reducingCost(const Sweep &sweep) const {
    bool isLast = &sweep == &plan.sweeps.back();
    return isLast && !sweep.reductions.empty() && isByRows(sweep) != 1 ? kCostOfGroupReduction : 0;
  }
  const Size &isByRows(const Sweep &sweep) const { return byRows[&sweep - plan.sweeps.data()]; }
  SmallVector<NodeId> allGiven() const;
  SmallVector<unsigned> storesOfRows() const;

  SmallVector<Pointer> placesOfOperands(const Sweep &sweep);
  void emitSweep(const Sweep &sweep, const Int &outer);
  void prefetch(const Share &share, const Int &position, const Int &count);
  void exchangeWithScratch(const Sweep &sweep, const Int &position);
  void sweepAcrossRows(const Sweep &sweep, ArrayRef<Pointer> operands);
  void sweepByRows(const Sweep &sweep, ArrayRef<Pointer> operands);
  void emitGroup(const Int &outer);

  Emitter &e;
  const RowGroups &groups;
  Size length, maxRows;
  /// The elements of an array with a value for each point of the group.
  Size room;
  SweepPlan plan;
  /// For each sweep, what `goesByRows` says.
  Shape byRows;
  GroupValues values;
  SmallVector<std::pair<NodeId, Pointer>> transposed;
  /// By their position in a sweep and their width.
  DenseMap<std::pair<size_t, int64_t>, Pointer> operandArrays;
  Range rows;
  SmallVector<Pointer> nextGroup;
  std::optional<TilePrefetcher> prefetcher;
};

Group::Group(Emitter &e, const RowGroups &groups)
    : e(e), groups(groups), length(e.body.extentOf(e.schedule.inner)),
      maxRows(rowsOfGroup(e, groups)), room(maxRows * length + 2 * kLongVector),
      plan(
          e, [&](const Node &node) { return groups.variesFully(node); }, room, false),
      values(e, groups, maxRows, allGiven(), !reducesRows(e) || !hasWholeVectors(e)) {
  for (Sweep &sweep : plan.sweeps) {
    byRows.push_back(goesByRows(e, sweep));
    sweep.cost += reducingCost(sweep);
  }
}

SmallVector<NodeId> Group::allGiven() const {
  SmallVector<NodeId> all;
  for (const Sweep &sweep : plan.sweeps)
    llvm::append_range(all, sweep.given);
  return all;
}

SmallVector<unsigned> Group::storesOfRows() const {
  return reducesRows(e) ? e.body.storesOver(setOf(e.schedule.outer)) : SmallVector<unsigned>();
}

/// An operand that is kept anyway, in the form of a partial, is reduced from there.
SmallVector<Pointer> Group::placesOfOperands(const Sweep &sweep) {
  SmallVector<Pointer> places;
  for (auto [k, id] : llvm::enumerate(sweep.reductions.nodes())) {
    NodeId operand = e.body.nodes[id].operands.front();
    Type type = Accumulator(e.b, e.body.nodes[id]).partialType();
    std::pair<size_t, int64_t> key(k, byteWidth(type));
    Size count = hasWholeVectors(e) ? maxRows * kQuarter : room;
    if (isByRows(sweep) == 0 && isa<FloatType>(type) && llvm::is_contained(sweep.saved, operand))
      places.push_back(plan.kept.at(operand));
    else if (operandArrays.contains(key))
      places.push_back(operandArrays.at(key).as(type));
    else
      places.push_back(operandArrays.try_emplace(key, e.scratch(count, type)).first->second);
  }
  return places;
}

/// Prefetches `share` of the next group, as far as goes with `count` elements from `position` on.
void Group::prefetch(const Share &share, const Int &position, const Int &count) {
  if (plan.sweeps.size() == 1 && plan.sweeps.front().reductions.empty())
    return prefetchAhead(e, kPrefetchDistanceBytes);
  share.prefetch(nextGroup, e.size(maxRows * length), position, count);
}

/// For the values that differ in each element, at `position` of the group.
void Group::exchangeWithScratch(const Sweep &sweep, const Int &position) {
  for (const auto &[id, tile] : transposed) {
    prefetcher->whileComputing(id, position);
    e.define(id, emitDecode(e.b, (tile + position).loadVector(), e.body.nodes[id].type));
  }
  plan.exchangeKept(sweep, position);
}

/// Leaves the operands of the reductions in memory.
void Group::sweepAcrossRows(const Sweep &sweep, ArrayRef<Pointer> operands) {
  Emitter::Scope scope(e);
  e.setLaneAxes(groups.flat, /*isAcrossRows=*/true);
  Range range{rows.begin * e.size(length), rows.end * e.size(length)};
  // Vectors that were moved to suit a store's address would no longer lie within one row.
  forVectors(e, range, hasWholeVectors(e) ? ArrayRef<unsigned>() : sweep.stores, [&] {
    Int position = e.vectorCounter() - range.begin;
    if (!e.mask())
      prefetch(plan.shareOf(sweep, 0, sweep.cost - reducingCost(sweep)), position, e.b.lanes);
    values.defineAcross(sweep.given, position);
    exchangeWithScratch(sweep, position);
    for (auto [id, place] : llvm::zip(sweep.reductions.nodes(), operands)) {
      const Node &node = e.body.nodes[id];
      (place + position).store(Accumulator(e.b, node).lift(e.vector(node.operands.front())));
    }
    e.store(sweep.stores);
  });
}

/// Leaves a quarter of a vector of partials for each row in memory.
void Group::sweepByRows(const Sweep &sweep, ArrayRef<Pointer> operands) {
  forRange(e.b, rows, 1, [&](const Int &row) {
    Emitter::Scope scope(e);
    e.enter(groups.rows, row);
    Int number = row - rows.begin;
    values.defineRow(sweep.given, number);
    auto vector = [&](ValueRange partials) {
      Int position = number * e.size(length) + e.vectorCounter();
      prefetch(plan.shareOf(sweep, 0, sweep.cost), position, e.b.lanes);
      values.defineColumns(sweep.given, e.vectorCounter());
      exchangeWithScratch(sweep, position);
      Values next = sweep.reductions.accumulateAlong(partials);
      e.store(sweep.stores);
      return next;
    };
    auto loop = [&](const Range &chunk, ValueRange pairs) {
      if (length.isConstant() || hasWholeVectors(e))
        return forVectors(e, chunk, pairs, vector);
      return forFewVectors(e, chunk, /*mayHaveRest=*/sweep.stores.empty(), pairs, vector);
    };
    Values partials = sweep.reductions.reduceChunks({0, e.size(length)}, loop);
    for (auto [id, place, partial] : llvm::zip(sweep.reductions.nodes(), operands, partials))
      (place + number * kQuarter).store(toQuarters(e, {e.b, e.body.nodes[id]}, partial));
  });
}

void Group::emitSweep(const Sweep &sweep, const Int &outer) {
  e.hoist(sweep.roots);
  SmallVector<NodeId> wanted = sweep.given;
  // Once all reductions are known, the results of rows share work with what the sweep is given.
  if (sweep.reductions.empty())
    llvm::append_range(wanted, e.body.valuesOf(storesOfRows()));
  values.stageRows(wanted, rows);
  SmallVector<Pointer> operands = placesOfOperands(sweep);
  const Size &chosen = isByRows(sweep);
  ifPositive(e.b, e.size(chosen), [&] { sweepByRows(sweep, operands); });
  ifPositive(e.b, e.size(1 - chosen), [&] { sweepAcrossRows(sweep, operands); });
  Size liftedLength = chosen * kQuarter + (1 - chosen) * length;
  for (auto [id, place] : llvm::zip(sweep.reductions.nodes(), operands)) {
    Accumulator accumulator(e.b, e.body.nodes[id]);
    LiftedRows lifted{place, rows.end - rows.begin, maxRows, liftedLength};
    lifted.progress = [&, isFirst = id == sweep.reductions.nodes().front()](const Int &position,
                                                                            const Int &count) {
      if (isFirst && reducingCost(sweep) > 0)
        prefetch(plan.shareOf(sweep, sweep.cost - reducingCost(sweep), sweep.cost), position,
                 count);
    };
    if (reducesRows(e)) {
      values.addReduction(id, reduceRows(e, accumulator, lifted));
      continue;
    }
    Int block = outer * ceilDiv(e.extent(groups.rows), kRowsPerBlock) + rows.begin / kRowsPerBlock;
    reduceColumnBlocks(e, accumulator, lifted,
                       e.partials(id, accumulator.partialType()) + block * e.size(length));
  }
}

void Group::emitGroup(const Int &outer) {
  values.stageColumns(/*withinTask=*/true);
  for (auto [id, node] : llvm::enumerate(e.body.nodes))
    if (const auto *load = node.as<LoadNode>();
        load && isTransposed(e.body, e.schedule, load->index)) {
      Pointer tile = e.scratch(room, storageType(node.type));
      TileView view{rows,
                    {0, e.size(length)},
                    minPieceLength(e, groups.rows, maxRows),
                    minPieceLength(e, e.schedule.inner, length)};
      transposeLoad(e, id, view, *prefetcher, tile, e.size(length));
      transposed.emplace_back(id, tile);
    }
  for (const Sweep &sweep : plan.sweeps)
    emitSweep(sweep, outer);

  SmallVector<unsigned> stores = storesOfRows();
  if (stores.empty())
    return;
  e.setLaneAxes(groups.rows);
  e.limitLanes(kLanes);
  e.streamsReducedResults = true;
  forVectors(e, rows, {}, [&] {
    values.defineRows(e.vectorCounter() - rows.begin);
    e.store(stores);
  });
}

Size Group::emitTasks() {
  // Groups and their padding suit `kLongVector`. A longer vector must stay within one row.
  if (!length.exactDiv(kLongestVector))
    e.limitLanes(kLongVector);
  values.stageColumns(/*withinTask=*/false);
  Size count = ceilDiv(e.body.extentOf(groups.rows), maxRows);
  Size tasks = e.body.extentOf(groups.leading) * count;
  e.forTasks(tasks, [&](const Int &task) {
    auto [outer, number] = e.divide(task, groups.leading, count);
    e.enter(groups.leading, outer);
    rows = Range::piece(number, e.size(maxRows), e.extent(groups.rows));
    auto [nextOuter, nextNumber] = e.divide(task + 1, groups.leading, count);
    Int nextRow = nextNumber * e.size(maxRows);
    {
      // A single column has no inner loop to be contiguous along.
      Emitter::Scope scope(e);
      e.setLaneAxes(groups.flat, /*isAcrossRows=*/true);
      nextGroup = addressesToPrefetch(
          e, {{groups.leading, nextOuter}, {groups.rows, nextRow}, {e.schedule.inner, 0}});
    }
    if (e.schedule.transposes)
      prefetcher.emplace(e, min(maxRows, e.body.extentOf(groups.rows)), length, nextOuter, nextRow,
                         0);
    emitGroup(outer);
  });
  return tasks;
}

} // namespace

Size emitGroupLoops(Emitter &e, const RowGroups &groups) {
  Size length = e.body.extentOf(e.schedule.inner);
  if (length.isConstant() || length.exactDiv(2) || (length - 2).isNonNegative() ||
      e.schedule.hasCombiningStep())
    return Group(e, groups).emitTasks();
  return emitEither(
      e, exceeds(length, 1), [&] { return Group(e, groups).emitTasks(); },
      [&] { return emitSingleElementRows(e, groups); });
}

} // namespace opweld::codegen::cpu
