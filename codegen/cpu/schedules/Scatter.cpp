// Scatter: a task owns a part of the results. Each owner reads all the indices, so there are only
// as many parts as a row has vectors, and the neighbouring tasks of one call share one reading.
//
// A result holds the sum of its current block, and a byte of scratch memory counts that block's
// elements. Few results ever fill a block. One that does gets a *slot* with the open nodes of its
// tree, moves each full block there, and takes the root back at the end. Where an index moves a
// whole row, the row has one count and one slot.

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/schedules/InMemory.h"
#include "codegen/cpu/schedules/Schedules.h"
#include "codegen/cpu/serial/Serial.h"
#include "ir/MapKind.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

class Scatter : Serial {
public:
  explicit Scatter(Emitter &e);
  /// Makes the results in `owned` at the current point of the outer loop.
  void emit(const Range &owned);

private:
  /// A *key* numbers what has a count: a row of results, or one result.
  struct Slots {
    /// For each key. Once it has a slot, its count starts from 64 instead of 0.
    Pointer counts, slotOfKey;
    /// For each slot.
    Pointer keys, fullBlocks, nodes;
    Pointer used;
  };

  void forColumns(bool asVectors, llvm::function_ref<void(Int)> body);
  void ifOwned(const Range &owned, llvm::function_ref<void(Int)> body);
  Value loadResult(bool asVector);
  void storeResult(Value value);
  Value identity(bool asVector);
  void update(bool asVector);

  Int load(const Pointer &from) { return {e.b, from.load()}; }
  void store(const Pointer &to, const Int &value) { to.store(value.get(e.b, to.elementType())); }
  void count(const Int &key);
  void moveFullBlock(const Int &key, const Int &isFirst);
  void forTrees(const Int &slot, llvm::function_ref<void(const SumTree &, Value leaf)> body);
  void takeRoots();

  bool hasVectors, movesRows;
  Size keysPerRow, levels;
  /// The totals on one level of a slot.
  Size slotWidth;
  std::optional<Slots> slots;
};

Scatter::Scatter(Emitter &e)
    : Serial(e),
      // A transpose of the result may have taken the columns apart.
      hasVectors(hasLanes() &&
                 e.accessOf(e.body.stores.front().index).pattern == Access::Pattern::Contiguous),
      movesRows(hasVectors && !(e.body.nodes[node.operands[1]].axes & setOf(e.schedule.inner))) {
  if (!needsTree())
    return;
  Size columns = e.body.extentOf(e.schedule.inner);
  keysPerRow = movesRows ? 1 : columns;
  // The highest node must still be open after the last full block.
  levels = treeLevels(maxBlocks() + 1);
  slotWidth = movesRows ? alignUp(columns, kLanes) : 1;
  Size rows = e.body.extentOf(op.axes.results);
  Size maxSlots = min(rows, maxBlocks()) * keysPerRow;
  Type word = e.b.getI64Type();
  slots = {e.scratch(rows * keysPerRow + kLanes, e.b.getI8Type()),
           e.scratch(rows * keysPerRow, word),
           e.scratch(maxSlots, word),
           e.scratch(maxSlots, word),
           e.scratch(maxSlots * slotWidth * levels, e.b.getF64Type()),
           e.scratch(1, word)};
}

void Scatter::forColumns(bool asVectors, llvm::function_ref<void(Int)> body) {
  Range columns{0, e.extent(e.schedule.inner)};
  if (asVectors)
    return forVectors(e, columns, {}, [&] { body(e.vectorCounter()); });
  forRange(e.b, columns, 1, [&](const Int &column) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.inner, column);
    body(column);
  });
}

/// Runs `body` at the row of results that the current index names, unless that is someone else's.
void Scatter::ifOwned(const Range &owned, llvm::function_ref<void(Int)> body) {
  Int index(e.b, e.value(node.operands[1]));
  Value isOwned =
      arith::CmpIOp::create(e.b, arith::CmpIPredicate::ult, (index - owned.begin).get(e.b),
                            (owned.end - owned.begin).get(e.b));
  ifPositive(e.b, Int(e.b, arith::ExtUIOp::create(e.b, e.b.getI64Type(), isOwned)), [&] {
    Emitter::Scope scope(e);
    e.enter(op.axes.results, index);
    body(index);
  });
}

Value Scatter::loadResult(bool asVector) {
  Pointer result = e.addressOfStore(0);
  return emitDecode(e.b, asVector ? e.loadLanes(result) : result.load(), node.type);
}

void Scatter::storeResult(Value value) {
  e.storeLanes(e.addressOfStore(0), emitEncode(e.b, value, node.type));
}

Value Scatter::identity(bool asVector) {
  return emitConstant(e.b, identityOf(op.kind, node.type), asVector ? e.b.lanes : 0);
}

void Scatter::update(bool asVector) {
  Value old = loadResult(asVector);
  Value source = asVector ? e.vector(node.operands[0]) : e.value(node.operands[0]);
  storeResult(emitMap(e.b, combinerOf(op.kind), {old, source}, node.type, node.type));
}

void Scatter::count(const Int &key) {
  if (!slots)
    return;
  Pointer place = slots->counts + key;
  Int count = Int(e.b, arith::ExtUIOp::create(e.b, e.b.getI64Type(), place.load())) + 1;
  place.store(arith::TruncIOp::create(e.b, place.elementType(), count.get(e.b)));
  ifPositive(
      e.b, count % kRowsPerBlock, [] {},
      [&] {
        store(place, kRowsPerBlock);
        moveFullBlock(key, 2 * kRowsPerBlock - count);
      });
}

/// Runs `body` at each result or vector of the slot's key, with the block that the result holds.
void Scatter::forTrees(const Int &slot, llvm::function_ref<void(const SumTree &, Value)> body) {
  auto atColumn = [&](const Int &column) {
    Pointer nodes = slots->nodes + (slot * e.size(slotWidth) + column) * e.size(levels);
    body(treeOfTotalsAt(e, sum, movesRows, e.size(levels), nodes),
         sum.toTotal(loadResult(movesRows)));
  };
  if (movesRows)
    forMaskedVectors(e, {0, e.extent(e.schedule.inner)}, [&] { atColumn(e.vectorCounter()); });
  else
    atColumn(0);
}

void Scatter::moveFullBlock(const Int &key, const Int &isFirst) {
  ifPositive(e.b, isFirst, [&] {
    Int slot = load(slots->used);
    store(slots->used, slot + 1);
    store(slots->slotOfKey + key, slot);
    store(slots->keys + slot, key);
    store(slots->fullBlocks + slot, 0);
  });
  Int slot = load(slots->slotOfKey + key);
  Int blocks = load(slots->fullBlocks + slot) + 1;
  store(slots->fullBlocks + slot, blocks);
  forTrees(slot, [&](const SumTree &tree, Value leaf) {
    ifPositive(e.b, isFirst, [&] { tree.clear(); });
    tree.add(leaf, blocks);
    storeResult(identity(movesRows));
  });
}

void Scatter::takeRoots() {
  forRange(e.b, {0, load(slots->used)}, 1, [&](const Int &slot) {
    Emitter::Scope scope(e);
    Int key = load(slots->keys + slot);
    e.enter(op.axes.results, key / e.size(keysPerRow));
    if (!movesRows)
      e.enter(e.schedule.inner, key % e.size(keysPerRow));
    forTrees(slot, [&](const SumTree &tree, Value leaf) {
      storeResult(sum.finish(tree.rootWith(leaf).front()));
    });
  });
}

void Scatter::emit(const Range &owned) {
  forRange(e.b, owned, 1, [&](const Int &row) {
    Emitter::Scope scope(e);
    e.enter(op.axes.results, row);
    forColumns(hasVectors, [&](const Int &) { storeResult(identity(hasVectors)); });
  });
  if (slots) {
    store(slots->used, 0);
    Value zeros = splat(e.b, 0, slots->counts.elementType());
    forRange(e.b, {owned.begin * e.size(keysPerRow), owned.end * e.size(keysPerRow)}, kLanes,
             [&](const Int &key) { (slots->counts + key).store(zeros); });
  }
  forRange(e.b, {0, e.extent(e.schedule.middle)}, 1, [&](const Int &position) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, position);
    if (movesRows)
      return ifOwned(owned, [&](const Int &row) {
        e.hoist(node.operands);
        forColumns(true, [&](const Int &) { update(true); });
        count(row);
      });
    forColumns(false, [&](const Int &column) {
      ifOwned(owned, [&](const Int &row) {
        update(false);
        count(row * e.size(keysPerRow) + column);
      });
    });
  });
  if (slots)
    takeRoots();
}

struct ScatterScheduler final : CpuScheduler {
  constexpr ScatterScheduler() : CpuScheduler("scatter", BodyKind::Scatter) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return loopsInMemory(body); }

  Size emit(Emitter &e) const override {
    Scatter scatter(e);
    const SerialNode &op = *e.body.nodes[e.body.serials().front()].as<SerialNode>();
    Size parts = max(1, floorDiv(e.body.extentOf(e.schedule.inner), kLanes));
    Int count = e.size(parts);
    Int rows = e.extent(op.axes.results);
    Int rowsPerPart = ceilDiv(rows, count);
    Range tasks = e.taskRange();
    forRange(e.b, {tasks.begin / count, ceilDiv(tasks.end, count)}, 1, [&](const Int &outer) {
      Emitter::Scope scope(e);
      e.enter(e.schedule.outer, outer);
      auto rowOf = [&](const Int &task) {
        return min(max(task - outer * count, 0) * rowsPerPart, rows);
      };
      Int begin = rowOf(tasks.begin);
      scatter.emit({begin, rowOf(min(tasks.end, (outer + 1) * count))});
    });
    return e.body.extentOf(e.schedule.outer) * parts;
  }
};

} // namespace

constexpr const CpuScheduler &kScatter = ScatterScheduler();

} // namespace opweld::codegen::cpu
