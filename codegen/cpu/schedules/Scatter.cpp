// Scatter: a task owns a part of the results. Each owner reads all the indices, so there are only
// as many parts as a row has vectors, and the neighbouring tasks of one call share one reading.

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/Serial.h"
#include "codegen/cpu/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"
#include "ir/MapKind.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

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
  ifPositive(e.b, Int(e.b, arith::ExtUIOp::create(e.b, e.b.getI64Type(), isOwned)), [&] {
    Emitter::Scope scope(e);
    e.enter(op.axes.results, index);
    body();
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

struct ScatterScheduler final : CpuScheduler {
  constexpr ScatterScheduler() : CpuScheduler("scatter", BodyKind::Scatter) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return serialLoops(body); }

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
