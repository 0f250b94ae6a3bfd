// Scan, Segment and Scatter: each result has one owner, who goes along the middle loop in order.

#include "codegen/common/Accumulator.h"
#include "codegen/common/Elementwise.h"
#include "codegen/cpu/Schedules.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/VectorLoop.h"
#include "ir/MapKind.h"
#include "ir/kernel/CpuOrder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;
using opweld::gk::cpu::kLanes;

namespace opweld::codegen::cpu {
namespace {

/// The kernel's one serial op.
struct Serial {
  explicit Serial(Emitter &e)
      : e(e), id(e.body.serials().front()), node(e.body.nodes[id]), op(*node.as<SerialNode>()),
        sum(e.b, ReduceKind::Sum, node.type), stores(e.body.storesOver(node.axes)) {}

  bool hasLanes() const { return !e.schedule.inner.empty(); }
  Value emptyTotal() const { return sum.toTotal(sum.emptyPartial(hasLanes() ? e.b.lanes : 0)); }
  Value addSource(Value total) const {
    Value source = hasLanes() ? e.vector(node.operands[0]) : e.value(node.operands[0]);
    return sum.combine(total, sum.toTotal(sum.lift(source)));
  }
  void storeResults(Value total) const {
    e.define(id, sum.finish(total));
    e.store(stores);
  }

  Emitter &e;
  NodeId id;
  const Node &node;
  const SerialNode &op;
  Accumulator sum;
  SmallVector<unsigned> stores;
};

class Scatter : Serial {
public:
  using Serial::Serial;
  /// Makes the results in `owned` at the current point of the outer loop.
  void emit(const Range &owned);

private:
  void forColumns(bool asVectors, llvm::function_ref<void()> body);
  void ifOwned(const Range &owned, llvm::function_ref<void()> body);
  void update(bool asVector);
};

void Scatter::forColumns(bool asVectors, llvm::function_ref<void()> body) {
  Range columns{0, e.extent(e.schedule.inner)};
  if (asVectors)
    return forVectors(e, columns, {}, body);
  forRange(e.b, columns, 1, [&](const Int &column) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.inner, column);
    body();
  });
}

/// Runs `body` at the result that the current index names, unless that is someone else's.
void Scatter::ifOwned(const Range &owned, llvm::function_ref<void()> body) {
  Int index(e.b, e.value(node.operands[1]));
  Value isOwned =
      arith::CmpIOp::create(e.b, arith::CmpIPredicate::ult, (index - owned.begin).get(e.b),
                            (owned.end - owned.begin).get(e.b));
  ifPositive(e.b, Int(e.b, arith::ExtUIOp::create(e.b, e.b.getI64Type(), isOwned)), {}, [&] {
    Emitter::Scope scope(e);
    e.enter(op.axes.results, index);
    body();
    return Values();
  });
}

void Scatter::update(bool asVector) {
  Pointer result = e.addressOfStore(0);
  Value old = emitDecode(e.b, asVector ? e.loadLanes(result) : result.load(), node.type);
  Value source = asVector ? e.vector(node.operands[0]) : e.value(node.operands[0]);
  Value next = emitMap(e.b, combinerOf(op.kind), {old, source}, node.type, node.type);
  e.storeLanes(result, emitEncode(e.b, next, node.type));
}

void Scatter::emit(const Range &owned) {
  // A transpose of the result may have taken the columns apart.
  bool hasVectors =
      hasLanes() && e.accessOf(e.body.stores.front().index).pattern == Access::Pattern::Contiguous;
  forRange(e.b, owned, 1, [&](const Int &row) {
    Emitter::Scope scope(e);
    e.enter(op.axes.results, row);
    forColumns(hasVectors, [&] {
      Value identity =
          emitConstant(e.b, identityOf(op.kind, node.type), hasVectors ? e.b.lanes : 0);
      e.storeLanes(e.addressOfStore(0), emitEncode(e.b, identity, node.type));
    });
  });
  bool movesRows = hasVectors && !(e.body.nodes[node.operands[1]].axes & setOf(e.schedule.inner));
  forRange(e.b, {0, e.extent(e.schedule.middle)}, 1, [&](const Int &position) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, position);
    if (!movesRows)
      return forColumns(false, [&] { ifOwned(owned, [&] { update(false); }); });
    ifOwned(owned, [&] {
      e.hoist(node.operands);
      forColumns(true, [&] { update(true); });
    });
  });
}

} // namespace

Size emitScanLoops(Emitter &e) {
  Serial scan(e);
  return forStrips(e, kStripColumns, e.schedule.outer, [&](const Int &) {
    Int length = e.extent(e.schedule.middle);
    forRange(e.b, {0, length}, 1, scan.emptyTotal(), [&](const Int &step, ValueRange before) {
      Emitter::Scope scope(e);
      e.enter(e.schedule.middle, scan.op.isReversed ? length - 1 - step : step);
      Value after = scan.addSource(before[0]);
      scan.storeResults(scan.op.isExclusive ? before[0] : after);
      return Values{after};
    });
  });
}

Size emitSegmentLoops(Emitter &e) {
  Serial segment(e);
  AxisList owners = e.schedule.outer;
  llvm::append_range(owners, segment.op.axes.results);
  return forStrips(e, kElementsPerTask, owners, [&](const Int &) {
    Range range{max(Int(e.b, e.value(segment.node.operands[1])), 0),
                min(Int(e.b, e.value(segment.node.operands[2])), e.extent(e.schedule.middle))};
    Values total = forRange(e.b, range, 1, segment.emptyTotal(), [&](const Int &k, ValueRange sum) {
      Emitter::Scope scope(e);
      e.enter(e.schedule.middle, k);
      return Values{segment.addSource(sum[0])};
    });
    segment.storeResults(total[0]);
  });
}

/// A task owns a part of the results. Each owner reads all the indices, so there are only as many
/// parts as a row has vectors, and the neighbouring tasks of one call share one reading.
Size emitScatterLoops(Emitter &e) {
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

} // namespace opweld::codegen::cpu
