// TopK: a task is a row. It keeps the best elements so far in a heap with the worst at the root,
// and sorts that at the end. The heap is in scratch memory, as the result may be transposed.

#include "codegen/common/Accumulator.h"
#include "codegen/cpu/schedules/Schedules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

struct Entry {
  Value key, position;
};

class Heap {
public:
  Heap(Builder &b, const Pointer &keys, const Pointer &positions)
      : b(b), keys(keys), positions(positions) {}

  Entry at(const Int &slot) const { return {(keys + slot).load(), (positions + slot).load()}; }
  void put(const Int &slot, const Entry &entry) const {
    (keys + slot).store(entry.key);
    (positions + slot).store(entry.position);
  }
  /// 1 or 0.
  Int isWorse(const Entry &x, const Entry &y) const;
  /// Puts `entry` in place of the root of the first `count` slots.
  void replaceRoot(const Entry &entry, const Int &count) const;

private:
  Builder &b;
  Pointer keys, positions;
};

Int Heap::isWorse(const Entry &x, const Entry &y) const {
  using enum arith::CmpIPredicate;
  Value isTie = arith::CmpIOp::create(b, eq, x.key, y.key);
  Value isLater = arith::CmpIOp::create(b, sgt, x.position, y.position);
  Value worse =
      arith::SelectOp::create(b, isTie, isLater, arith::CmpIOp::create(b, slt, x.key, y.key));
  return {b, arith::ExtUIOp::create(b, b.getI64Type(), worse)};
}

void Heap::replaceRoot(const Entry &entry, const Int &count) const {
  Type integer = b.getI64Type();
  auto loop = scf::WhileOp::create(b, TypeRange{integer, integer}, Int(0).get(b));
  {
    OpBuilder::InsertionGuard guard(b);
    Int hole(b, b.createBlock(&loop.getBefore(), {}, integer, b.getLoc())->getArgument(0));
    Int last = count - 1;
    Int left = min(hole * 2 + 1, last);
    Int right = min(left + 1, last);
    Int child = left + isWorse(at(right), at(left));
    Int sinks = min(last - hole * 2, isWorse(at(child), entry));
    Value condition =
        arith::CmpIOp::create(b, arith::CmpIPredicate::sgt, sinks.get(b), Int(0).get(b));
    scf::ConditionOp::create(b, condition, ValueRange{hole.get(b), child.get(b)});

    Block *step = b.createBlock(&loop.getAfter(), {}, {integer, integer}, {b.getLoc(), b.getLoc()});
    put(Int(b, step->getArgument(0)), at(Int(b, step->getArgument(1))));
    scf::YieldOp::create(b, step->getArgument(1));
  }
  put(Int(b, loop.getResult(0)), entry);
}

struct TopKScheduler final : CpuScheduler {
  constexpr TopKScheduler() : CpuScheduler("top_k", BodyKind::TopK) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return serialLoops(body); }

  Size emit(Emitter &e) const override {
    const Node &node = e.body.nodes[e.body.serials().front()];
    const AxisList &results = node.as<SerialNode>()->axes.results;
    NodeId source = node.operands.front();
    Int count = e.extent(results);
    Pointer keys = e.scratch(e.body.extentOf(results), e.b.getI64Type());
    Pointer positions = e.scratch(e.body.extentOf(results), e.b.getI64Type());
    Size tasks = e.body.extentOf(e.schedule.outer) * min(e.body.extentOf(results), 1);
    e.forTasks(tasks, [&](const Int &row) {
      e.enter(e.schedule.outer, row);
      Heap heap(e.b, keys, positions);
      Entry worst{Int(INT64_MIN).get(e.b), Int(INT64_MAX).get(e.b)};
      forRange(e.b, {0, count}, 1, [&](const Int &slot) { heap.put(slot, worst); });
      forRange(e.b, {0, e.extent(e.schedule.middle)}, 1, [&](const Int &position) {
        Emitter::Scope scope(e);
        e.enter(e.schedule.middle, position);
        Entry entry{emitRankKey(e.b, e.value(source), e.body.nodes[source].type),
                    position.get(e.b)};
        ifPositive(e.b, heap.isWorse(heap.at(0), entry), [&] { heap.replaceRoot(entry, count); });
      });
      forRange(e.b, {1, count}, 1, [&](const Int &sorted) {
        Int last = count - sorted;
        Entry moved = heap.at(last);
        heap.put(last, heap.at(0));
        heap.replaceRoot(moved, last);
      });
      forRange(e.b, {0, count}, 1, [&](const Int &slot) {
        Emitter::Scope scope(e);
        e.enter(results, slot);
        e.addressOfStore(0).store(heap.at(slot).position);
      });
    });
    return tasks;
  }
};

} // namespace

constexpr const CpuScheduler &kTopK = TopKScheduler();

} // namespace opweld::codegen::cpu
