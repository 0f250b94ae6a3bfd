#include "codegen/cpu/GroupLoops.h"

#include "codegen/common/Elementwise.h"
#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/GroupReductions.h"
#include "codegen/cpu/RowBroadcast.h"
#include "codegen/cpu/SweepPlan.h"
#include "codegen/cpu/TileTranspose.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/VectorLoop.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

bool reducesRows(const Emitter &e) { return e.body.kind() == BodyKind::Rows; }

/// 1 if `sweep` goes row by row, which reduces each to one vector in registers, and 0 if it goes
/// across the rows. The former spares broadcasting and staging, and wastes the lanes past each
/// row's end.
Size goesByRows(const Emitter &e, const Sweep &sweep) {
  Size length = e.body.extentOf(e.schedule.inner);
  if (!reducesRows(e))
    return 0;
  if (length.exactDiv(kLanes))
    return 1;
  // Stores stream only across rows, and there a saved operand is reduced from where it is kept.
  if (sweepCount(e.body, e.schedule) == 1 || !sweep.stores.empty() ||
      (!sweep.saved.empty() && !length.isConstant()))
    return 0;
  Size wasted = (alignUp(length, kLanes) - length) * sweep.cost;
  Size wastesMore = exceeds(wasted, kCostOfGoingAcross * length);
  return min(floorDiv(length, kLanes), 1) * (1 - wastesMore);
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

class Group {
public:
  Group(Emitter &e, const RowGroups &groups);
  Size emitTasks();

private:
  /// Values in scratch memory, by node.
  using Staged = llvm::SmallMapVector<NodeId, Pointer, 4>;

  bool isOfRows(NodeId id) const { return e.body.nodes[id].axes & setOf(groups.rows); }
  bool isOfColumns(NodeId id) const { return e.body.nodes[id].axes & setOf(e.schedule.inner); }
  bool hasRowValues() const;
  const Size &isByRows(const Sweep &sweep) const { return byRows[&sweep - plan.sweeps.data()]; }
  /// For each vector of a sweep, what it takes to reduce its operands afterwards.
  int64_t reducingCost(const Sweep &sweep) const {
    return sweep.reductions.empty() || isByRows(sweep) == 1 ? 0 : kCostOfGroupReduction;
  }
  Type stagedType(NodeId id) const;
  void stage(const Pointer &to, NodeId id);
  void unstage(NodeId id, Value staged);

  void stageColumns(bool withinTask);
  void stageRows(const Sweep &sweep);
  void defineRowValues();
  SmallVector<Pointer> placesOfOperands(const Sweep &sweep);
  void emitSweep(const Sweep &sweep, const Int &outer);
  void prefetch(const Share &share, const Int &position, const Int &count);
  void beginVector(const Sweep &sweep, const Int &position, const Int &column);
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
  RowBroadcast broadcast;
  Staged rowValues, columnValues, rowPartials, transposed;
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
      broadcast(e, length, hasRowValues()) {
  for (Sweep &sweep : plan.sweeps) {
    byRows.push_back(goesByRows(e, sweep));
    sweep.cost += reducingCost(sweep);
  }
}

bool Group::hasRowValues() const {
  return llvm::any_of(plan.sweeps, [&](const Sweep &sweep) {
    return llvm::any_of(sweep.given, [&](NodeId id) { return isOfRows(id); });
  });
}

Type Group::stagedType(NodeId id) const {
  Type type = registerType(e.body.nodes[id].type);
  return type.isInteger(1) ? e.b.getI32Type() : type;
}

void Group::stage(const Pointer &to, NodeId id) {
  to.store(Lanes(e.b, e.vector(id)).to(stagedType(id)).value());
}

void Group::unstage(NodeId id, Value staged) {
  e.define(id, e.body.nodes[id].type.isInteger(1) ? (Lanes(e.b, staged) != 0).value() : staged);
}

/// Those that depend on the leading loops are staged by each task, and the others only once.
void Group::stageColumns(bool withinTask) {
  size_t first = columnValues.size();
  for (const Sweep &sweep : plan.sweeps)
    for (NodeId id : sweep.given)
      if (isOfColumns(id) && !columnValues.contains(id) &&
          (withinTask || !(e.body.nodes[id].axes & setOf(groups.leading))))
        columnValues.insert({id, broadcast.reserveColumns(stagedType(id))});
  auto added = columnValues.getArrayRef().drop_front(first);
  if (added.empty())
    return;
  forMaskedVectors(e, {0, e.size(length)}, [&] {
    for (const auto &[id, values] : added)
      stage(values + e.vectorCounter(), id);
  });
  if (!length.exactDiv(kLongVector) &&
      llvm::any_of(byRows, [](const Size &chosen) { return chosen != 1; }))
    for (const auto &[id, values] : added)
      broadcast.repeatColumns(values);
}

void Group::defineRowValues() {
  Int offset = e.vectorCounter() - rows.begin;
  for (const auto &[id, partials] : rowPartials)
    e.define(id, Accumulator(e.b, e.body.nodes[id]).finish((partials + offset).loadVector()));
  for (const auto &[id, values] : rowValues)
    unstage(id, (values + offset).loadVector());
}

void Group::stageRows(const Sweep &sweep) {
  Staged added;
  for (NodeId id : sweep.given)
    if (isOfRows(id) && !rowValues.contains(id))
      added.insert({id, e.scratch(maxRows + 2 * kLongVector, stagedType(id))});
  if (added.empty())
    return;
  Emitter::Scope scope(e);
  e.setLaneAxes(groups.rows);
  forMaskedVectors(e, rows, [&] {
    defineRowValues();
    for (const auto &[id, values] : added)
      stage(values + (e.vectorCounter() - rows.begin), id);
  });
  for (const auto &entry : added)
    rowValues.insert(entry);
}

/// An operand that is kept anyway, in the form of a partial, is reduced from there.
SmallVector<Pointer> Group::placesOfOperands(const Sweep &sweep) {
  SmallVector<Pointer> places;
  for (auto [k, id] : llvm::enumerate(sweep.reductions.nodes())) {
    NodeId operand = e.body.nodes[id].operands.front();
    Type type = Accumulator(e.b, e.body.nodes[id]).partialType();
    std::pair<size_t, int64_t> key(k, byteWidth(type));
    Size count = length.exactDiv(kLanes) ? maxRows * kLanes : room;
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

/// Defines what the vector at `position` of the group takes from scratch memory, but for the values
/// of rows.
void Group::beginVector(const Sweep &sweep, const Int &position, const Int &column) {
  for (NodeId id : sweep.given)
    if (isOfColumns(id))
      unstage(id, (columnValues.find(id)->second + column).loadVector());
  for (const auto &[id, tile] : transposed) {
    prefetcher->whileComputing(id, position);
    e.define(id, emitDecode(e.b, (tile + position).loadVector(), e.body.nodes[id].type));
  }
}

/// Leaves the operands of the reductions in memory.
void Group::sweepAcrossRows(const Sweep &sweep, ArrayRef<Pointer> operands) {
  Emitter::Scope scope(e);
  e.setLaneAxes(groups.flat, /*isAcrossRows=*/true);
  Range range{rows.begin * e.size(length), rows.end * e.size(length)};
  // Vectors that were moved to suit a store's address would no longer lie within one row.
  forVectors(e, range, broadcast.hasWholeVectors() ? ArrayRef<unsigned>() : sweep.stores, [&] {
    Int position = e.vectorCounter() - range.begin;
    if (!e.mask())
      prefetch(plan.shareOf(sweep, 0, sweep.cost - reducingCost(sweep)), position, e.b.lanes);
    beginVector(sweep, position, broadcast.columnOf(position));
    for (NodeId id : sweep.given)
      if (isOfRows(id))
        unstage(id, broadcast.ofRows(rowValues.find(id)->second, position));
    plan.exchangeKept(sweep, position);
    for (auto [id, place] : llvm::zip(sweep.reductions.nodes(), operands)) {
      const Node &node = e.body.nodes[id];
      (place + position).store(Accumulator(e.b, node).lift(e.vector(node.operands.front())));
    }
    e.store(sweep.stores);
  });
}

/// Leaves one vector of partials for each row in memory.
void Group::sweepByRows(const Sweep &sweep, ArrayRef<Pointer> operands) {
  forRange(e.b, rows, 1, [&](const Int &row) {
    Emitter::Scope scope(e);
    e.enter(groups.rows, row);
    Int number = row - rows.begin;
    for (NodeId id : sweep.given)
      if (isOfRows(id))
        unstage(id, (rowValues.find(id)->second + number).load());
    auto vector = [&](ValueRange partials) {
      Int position = number * e.size(length) + e.vectorCounter();
      prefetch(plan.shareOf(sweep, 0, sweep.cost), position, e.b.lanes);
      beginVector(sweep, position, e.vectorCounter());
      plan.exchangeKept(sweep, position);
      Values next = sweep.reductions.accumulateAlong(partials);
      e.store(sweep.stores);
      return next;
    };
    Values partials = sweep.reductions.reducePiece({0, e.size(length)}, vector);
    for (auto [place, partial] : llvm::zip(operands, partials))
      (place + number * kLanes).store(partial);
  });
}

void Group::emitSweep(const Sweep &sweep, const Int &outer) {
  e.hoist(sweep.roots);
  stageRows(sweep);
  SmallVector<Pointer> operands = placesOfOperands(sweep);
  const Size &chosen = isByRows(sweep);
  ifPositive(e.b, e.size(chosen), [&] { sweepByRows(sweep, operands); });
  ifPositive(e.b, e.size(1 - chosen), [&] { sweepAcrossRows(sweep, operands); });
  Size liftedLength = chosen * kLanes + (1 - chosen) * length;
  for (auto [id, place] : llvm::zip(sweep.reductions.nodes(), operands)) {
    Accumulator accumulator(e.b, e.body.nodes[id]);
    LiftedRows lifted{place, rows.end - rows.begin, maxRows, liftedLength};
    lifted.progress = [&, isFirst = id == sweep.reductions.nodes().front()](const Int &position,
                                                                            const Int &count) {
      if (isFirst && chosen != 1)
        prefetch(plan.shareOf(sweep, sweep.cost - reducingCost(sweep), sweep.cost), position,
                 count);
    };
    if (reducesRows(e)) {
      rowPartials.insert({id, reduceRows(e, accumulator, lifted)});
      continue;
    }
    Int block = outer * ceilDiv(e.extent(groups.rows), kRowsPerBlock) + rows.begin / kRowsPerBlock;
    reduceColumns(e, accumulator, lifted,
                  e.partials(id, accumulator.partialType()) + block * e.size(length));
  }
}

void Group::emitGroup(const Int &outer) {
  stageColumns(/*withinTask=*/true);
  for (auto [id, node] : llvm::enumerate(e.body.nodes))
    if (const auto *load = node.as<LoadNode>();
        load && isTransposed(e.body, e.schedule, load->index)) {
      Pointer tile = e.scratch(room, storageType(node.type));
      TileView view{rows,
                    {0, e.size(length)},
                    minPieceLength(e, groups.rows, maxRows),
                    minPieceLength(e, e.schedule.inner, length)};
      transposeLoad(e, id, view, *prefetcher, tile, e.size(length));
      transposed.insert({id, tile});
    }
  for (const Sweep &sweep : plan.sweeps)
    emitSweep(sweep, outer);

  SmallVector<unsigned> stores = e.body.storesOver(setOf(e.schedule.outer));
  if (!reducesRows(e) || stores.empty())
    return;
  e.setLaneAxes(groups.rows);
  e.limitLanes(kLanes);
  e.streamsReducedResults = true;
  forVectors(e, rows, {}, [&] {
    defineRowValues();
    e.store(stores);
  });
}

Size Group::emitTasks() {
  // Groups and their padding suit `kLongVector`. A longer vector must stay within one row.
  if (!length.exactDiv(kLongestVector))
    e.limitLanes(kLongVector);
  stageColumns(/*withinTask=*/false);
  Size count = ceilDiv(e.body.extentOf(groups.rows), maxRows);
  Size tasks = e.body.extentOf(groups.leading) * count;
  e.forTasks(tasks, [&](const Int &task) {
    auto [outer, number] = e.divide(task, groups.leading, count);
    e.enter(groups.leading, outer);
    rows = Range::piece(number, e.size(maxRows), e.extent(groups.rows));
    auto [nextOuter, nextNumber] = e.divide(task + 1, groups.leading, count);
    Int nextRow = nextNumber * e.size(maxRows);
    nextGroup = addressesToPrefetch(
        e, {{groups.leading, nextOuter}, {groups.rows, nextRow}, {e.schedule.inner, 0}});
    if (e.schedule.transposes)
      prefetcher.emplace(e, min(maxRows, e.body.extentOf(groups.rows)), length, nextOuter, nextRow,
                         0);
    emitGroup(outer);
  });
  return tasks;
}

} // namespace

Size emitGroupLoops(Emitter &e, const RowGroups &groups) { return Group(e, groups).emitTasks(); }

} // namespace opweld::codegen::cpu
