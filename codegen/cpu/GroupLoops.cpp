// Map, Transpose, Row and Column over short rows: a task is a group of them (see RowGroups.h).

#include "codegen/common/Elementwise.h"
#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/GroupReductions.h"
#include "codegen/cpu/PassPlan.h"
#include "codegen/cpu/RowBroadcast.h"
#include "codegen/cpu/Schedules.h"
#include "codegen/cpu/TileTranspose.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/VectorLoop.h"
#include "ir/kernel/RowGroups.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace opweld::gk;
using opweld::gk::cpu::kLanes;
using opweld::gk::cpu::kRowsPerBlock;
using opweld::gk::cpu::RowGroups;

namespace opweld::codegen::cpu {
namespace {

/// 1 if `pass` goes row by row, which reduces each to one vector in registers, and 0 if it goes
/// across the rows. The former spares spreading and staging, and wastes the lanes past each row's
/// end.
Size goesByRows(const Emitter &e, const Pass &pass) {
  Size length = e.body.extentOf(e.schedule.inner);
  if (e.schedule.kind != ScheduleKind::Row)
    return 0;
  if (length.exactDiv(kLanes))
    return 1;
  // Stores stream only across rows, and there a saved operand is reduced from where it is kept.
  if (passCount(e.body, e.schedule) == 1 || !pass.stores.empty() ||
      (!pass.saved.empty() && !length.isConstant()))
    return 0;
  Size wasted = (alignUp(length, kLanes) - length) * pass.cost;
  Size wastesMore = min(floorDiv(wasted, kCostOfGoingAcross * length + 1), 1);
  return min(floorDiv(length, kLanes), 1) * (1 - wastesMore);
}

/// Groups start on whole vectors, and for Column on whole sets of blocks.
Size rowsOfGroup(const Emitter &e, const RowGroups &groups) {
  Size length = e.body.extentOf(e.schedule.inner);
  int64_t unit = e.schedule.kind == ScheduleKind::Column ? kBlocksInFlight * kRowsPerBlock
                 : length.exactDiv(2)                    ? kLanes
                                                         : kLongVector;
  Size rows = floorDiv(kElementsPerGroup, length);
  if (e.schedule.kind == ScheduleKind::Transpose)
    rows = max(rows, min(2 * kTileRows, floorDiv(kTileElements, length)));
  // Groups of like size, since a small last one would prefetch only part of the next.
  Size units = ceilDiv(e.body.extentOf(groups.rows), unit);
  return max(ceilDiv(units, ceilDiv(units, max(floorDiv(rows, unit), 1))), 1) * unit;
}

class Group {
public:
  explicit Group(Emitter &e);
  Size emitTasks();

private:
  /// Values in scratch memory, by node.
  using Staged = llvm::SmallMapVector<NodeId, Pointer, 4>;

  bool isOfRows(NodeId id) const { return e.body.nodes[id].axes & setOf(groups.rows); }
  bool isOfColumns(NodeId id) const { return e.body.nodes[id].axes & setOf(e.schedule.inner); }
  bool hasRowValues() const;
  const Size &isByRows(const Pass &pass) const { return byRows[&pass - plan.passes.data()]; }
  /// For each vector of a pass, what it takes to reduce its operands afterwards.
  int64_t reducingCost(const Pass &pass) const {
    return pass.reductions.empty() || isByRows(pass) == 1 ? 0 : kCostOfGroupReduction;
  }
  Type stagedType(NodeId id) const;
  void stage(const Pointer &to, NodeId id);
  void unstage(NodeId id, Value staged);

  void stageColumns(bool withinTask);
  void stageRows(const Pass &pass);
  void defineRowValues();
  SmallVector<Pointer> placesOfOperands(const Pass &pass);
  void emitPass(const Pass &pass, const Int &outer);
  void prefetch(const Share &share, const Int &position, const Int &count);
  void beginVector(const Pass &pass, const Int &position, const Int &column);
  void passAcrossRows(const Pass &pass, ArrayRef<Pointer> operands);
  void passByRows(const Pass &pass, ArrayRef<Pointer> operands);
  void emitGroup(const Int &outer);

  Emitter &e;
  RowGroups groups;
  Size length, mostRows;
  /// The elements of an array with a value for each point of the group.
  Size room;
  PassPlan plan;
  /// For each pass, what `goesByRows` says.
  Shape byRows;
  Spreading spreading;
  Staged rowValues, columnValues, rowPartials, turned;
  /// By their position in a pass and their width.
  DenseMap<std::pair<size_t, int64_t>, Pointer> operandArrays;
  Range rows;
  SmallVector<Pointer> nextGroup;
  std::optional<TurningLead> lead;
};

Group::Group(Emitter &e)
    : e(e), groups(*RowGroups::of(e.body, e.schedule)), length(e.body.extentOf(e.schedule.inner)),
      mostRows(rowsOfGroup(e, groups)), room(mostRows * length + 2 * kLongVector),
      plan(
          e, [&](const Node &node) { return groups.variesFully(node); }, room, false),
      spreading(e, length, hasRowValues()) {
  for (Pass &pass : plan.passes) {
    byRows.push_back(goesByRows(e, pass));
    pass.cost += reducingCost(pass);
  }
}

bool Group::hasRowValues() const {
  return llvm::any_of(plan.passes, [&](const Pass &pass) {
    return llvm::any_of(pass.given, [&](NodeId id) { return isOfRows(id); });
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
  for (const Pass &pass : plan.passes)
    for (NodeId id : pass.given)
      if (isOfColumns(id) && !columnValues.contains(id) &&
          (withinTask || !(e.body.nodes[id].axes & setOf(groups.leading))))
        columnValues.insert({id, spreading.reserveColumns(stagedType(id))});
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
      spreading.repeatColumns(values);
}

void Group::defineRowValues() {
  Int offset = e.vectorCounter() - rows.begin;
  for (const auto &[id, partials] : rowPartials)
    e.define(id, Accumulator(e.b, e.body.nodes[id]).finish((partials + offset).loadVector()));
  for (const auto &[id, values] : rowValues)
    unstage(id, (values + offset).loadVector());
}

void Group::stageRows(const Pass &pass) {
  Staged added;
  for (NodeId id : pass.given)
    if (isOfRows(id) && !rowValues.contains(id))
      added.insert({id, e.scratch(mostRows + 2 * kLongVector, stagedType(id))});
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
SmallVector<Pointer> Group::placesOfOperands(const Pass &pass) {
  SmallVector<Pointer> places;
  for (auto [k, id] : llvm::enumerate(pass.reductions.nodes())) {
    NodeId operand = e.body.nodes[id].operands.front();
    Type type = Accumulator(e.b, e.body.nodes[id]).partialType();
    std::pair<size_t, int64_t> key(k, byteWidth(type));
    Size count = length.exactDiv(kLanes) ? mostRows * kLanes : room;
    if (isByRows(pass) == 0 && isa<FloatType>(type) && llvm::is_contained(pass.saved, operand))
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
  if (plan.passes.size() == 1 && plan.passes.front().reductions.empty())
    return prefetchAhead(e, kPrefetchDistanceBytes);
  share.prefetch(nextGroup, e.size(mostRows * length), position, count);
}

/// Defines what the vector at `position` of the group takes from scratch memory, but for the values
/// of rows.
void Group::beginVector(const Pass &pass, const Int &position, const Int &column) {
  for (NodeId id : pass.given)
    if (isOfColumns(id))
      unstage(id, (columnValues.find(id)->second + column).loadVector());
  for (const auto &[id, tile] : turned) {
    lead->whileComputing(id, position);
    e.define(id, emitDecode(e.b, (tile + position).loadVector(), e.body.nodes[id].type));
  }
}

/// Leaves the operands of the reductions in memory.
void Group::passAcrossRows(const Pass &pass, ArrayRef<Pointer> operands) {
  Emitter::Scope scope(e);
  e.setLaneAxes(groups.flat, /*isAcrossRows=*/true);
  Range range{rows.begin * e.size(length), rows.end * e.size(length)};
  // Vectors that were moved to suit a store's address would no longer lie within one row.
  forVectors(e, range, spreading.hasWholeVectors() ? ArrayRef<unsigned>() : pass.stores, [&] {
    Int position = e.vectorCounter() - range.begin;
    if (!e.mask())
      prefetch(plan.shareOf(pass, 0, pass.cost - reducingCost(pass)), position, e.b.lanes);
    beginVector(pass, position, spreading.columnOf(position));
    for (NodeId id : pass.given)
      if (isOfRows(id))
        unstage(id, spreading.ofRows(rowValues.find(id)->second, position));
    plan.exchangeKept(pass, position);
    for (auto [id, place] : llvm::zip(pass.reductions.nodes(), operands)) {
      const Node &node = e.body.nodes[id];
      (place + position).store(Accumulator(e.b, node).lift(e.vector(node.operands.front())));
    }
    e.store(pass.stores);
  });
}

/// Leaves one vector of partials for each row in memory.
void Group::passByRows(const Pass &pass, ArrayRef<Pointer> operands) {
  forRange(e.b, rows, 1, [&](const Int &row) {
    Emitter::Scope scope(e);
    e.enter(groups.rows, row);
    Int number = row - rows.begin;
    for (NodeId id : pass.given)
      if (isOfRows(id))
        unstage(id, (rowValues.find(id)->second + number).load());
    auto vector = [&](ValueRange partials) {
      Int position = number * e.size(length) + e.vectorCounter();
      prefetch(plan.shareOf(pass, 0, pass.cost), position, e.b.lanes);
      beginVector(pass, position, e.vectorCounter());
      plan.exchangeKept(pass, position);
      Values next = pass.reductions.accumulateAlong(partials);
      e.store(pass.stores);
      return next;
    };
    Values partials = forVectors(e, {0, e.size(length)}, pass.reductions.emptyPairs(), vector);
    for (auto [place, partial] : llvm::zip(operands, pass.reductions.combinePairs(partials)))
      (place + number * kLanes).store(partial);
  });
}

void Group::emitPass(const Pass &pass, const Int &outer) {
  e.hoist(pass.roots);
  stageRows(pass);
  SmallVector<Pointer> operands = placesOfOperands(pass);
  const Size &chosen = isByRows(pass);
  ifPositive(e.b, e.size(chosen), {}, [&] {
    passByRows(pass, operands);
    return Values();
  });
  ifPositive(e.b, e.size(1 - chosen), {}, [&] {
    passAcrossRows(pass, operands);
    return Values();
  });
  Size liftedLength = chosen * kLanes + (1 - chosen) * length;
  for (auto [id, place] : llvm::zip(pass.reductions.nodes(), operands)) {
    Accumulator accumulator(e.b, e.body.nodes[id]);
    LiftedRows lifted{place, rows.end - rows.begin, mostRows, liftedLength};
    lifted.progress = [&, isFirst = id == pass.reductions.nodes().front()](const Int &position,
                                                                           const Int &count) {
      if (isFirst && chosen != 1)
        prefetch(plan.shareOf(pass, pass.cost - reducingCost(pass), pass.cost), position, count);
    };
    if (e.schedule.kind == ScheduleKind::Row) {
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
    if (const auto *load = node.as<LoadNode>(); load && isTurned(e.body, e.schedule, load->index)) {
      Pointer tile = e.scratch(room, storageType(node.type));
      TileView view{rows,
                    {0, e.size(length)},
                    fewestInPiece(e, groups.rows, mostRows),
                    fewestInPiece(e, e.schedule.inner, length)};
      turnLoad(e, id, view, *lead, tile, e.size(length));
      turned.insert({id, tile});
    }
  for (const Pass &pass : plan.passes)
    emitPass(pass, outer);

  SmallVector<unsigned> stores = e.body.storesOver(setOf(e.schedule.outer));
  if (e.schedule.kind != ScheduleKind::Row || stores.empty())
    return;
  e.setLaneAxes(groups.rows);
  e.limitLanes(kLanes);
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
  Size count = ceilDiv(e.body.extentOf(groups.rows), mostRows);
  Size tasks = e.body.extentOf(groups.leading) * count;
  e.forTasks(tasks, [&](const Int &task) {
    auto [outer, number] = e.divide(task, groups.leading, count);
    e.enter(groups.leading, outer);
    rows = Range::piece(number, e.size(mostRows), e.extent(groups.rows));
    auto [nextOuter, nextNumber] = e.divide(task + 1, groups.leading, count);
    Int nextRow = nextNumber * e.size(mostRows);
    nextGroup = addressesToPrefetch(
        e, {{groups.leading, nextOuter}, {groups.rows, nextRow}, {e.schedule.inner, 0}});
    if (e.schedule.kind == ScheduleKind::Transpose)
      lead.emplace(e, min(mostRows, e.body.extentOf(groups.rows)), length, nextOuter, nextRow, 0);
    emitGroup(outer);
  });
  return tasks;
}

} // namespace

Size emitGroupLoops(Emitter &e) { return Group(e).emitTasks(); }

} // namespace opweld::codegen::cpu
