// TopK: a task is a row. For a few results, it keeps the best elements so far in a heap with the
// worst at the root, and sorts that at the end. For many, it sorts the whole row. Both happen in
// scratch memory, as the result may be transposed.

#include "codegen/common/Accumulator.h"
#include "codegen/cpu/schedules/InMemory.h"
#include "codegen/cpu/schedules/Schedules.h"
#include "codegen/cpu/serial/RadixSort.h"
#include "ir/MapKind.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// A heap is the faster way for up to this many results, and for up to one element in this many.
constexpr int64_t kHeapResults = 32;

struct Entry {
  Value key, position;
};

class Heap {
public:
  Heap(KernelFunction &function, const Size &capacity)
      : b(function.b), keys(function.scratch(capacity, b.getI64Type())),
        positions(function.scratch(capacity, b.getI64Type())) {}

  /// Where the positions of the `count` largest of `length` keys then lie, the largest first.
  Pointer select(const Int &count, const Int &length, llvm::function_ref<Value(Int)> keyAt) const;

private:
  Entry at(const Int &slot) const { return {(keys + slot).load(), (positions + slot).load()}; }
  void put(const Int &slot, const Entry &entry) const {
    (keys + slot).store(entry.key);
    (positions + slot).store(entry.position);
  }
  /// 1 or 0.
  Int isWorse(const Entry &x, const Entry &y) const;
  /// Puts `entry` in place of the root of the first `count` slots.
  void replaceRoot(const Entry &entry, const Int &count) const;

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

Pointer Heap::select(const Int &count, const Int &length,
                     llvm::function_ref<Value(Int)> keyAt) const {
  Entry worst{Int(INT64_MIN).get(b), Int(INT64_MAX).get(b)};
  forRange(b, {0, count}, 1, [&](const Int &slot) { put(slot, worst); });
  forRange(b, {0, length}, 1, [&](const Int &position) {
    Entry entry{keyAt(position), position.get(b)};
    ifPositive(b, isWorse(at(0), entry), [&] { replaceRoot(entry, count); });
  });
  forRange(b, {1, count}, 1, [&](const Int &sorted) {
    Int last = count - sorted;
    Entry moved = at(last);
    put(last, at(0));
    replaceRoot(moved, last);
  });
  return positions;
}

struct TopKScheduler final : CpuScheduler {
  constexpr TopKScheduler() : CpuScheduler("top_k", BodyKind::TopK) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return loopsInMemory(body); }

  Size emit(Emitter &e) const override {
    const Node &node = e.body.nodes[e.body.serials().front()];
    const AxisList &results = node.as<SerialNode>()->axes.results;
    NodeId source = node.operands.front();
    Type element = e.body.nodes[source].type;
    Size count = e.body.extentOf(results);
    Size length = e.body.extentOf(e.schedule.middle);
    Size sorts = exceeds(count, kHeapResults) * exceeds(count * kHeapResults, length);
    auto keyAt = [&](const Int &position) {
      Emitter::Scope scope(e);
      e.enter(e.schedule.middle, position);
      return emitRankKey(e.b, e.value(source), element);
    };
    auto storeFrom = [&](const Pointer &positions) {
      forRange(e.b, {0, e.size(count)}, 1, [&](const Int &slot) {
        Emitter::Scope scope(e);
        e.enter(results, slot);
        e.addressOfStore(0).store((positions + slot).load());
      });
    };
    auto sortRow = [&] {
      RadixSort sort(e.function, length * sorts, accumulatorBytes(element));
      storeFrom(sort.run(e.size(length), keyAt));
    };
    auto selectInHeap = [&] {
      Heap heap(e.function, count * (1 - sorts));
      storeFrom(heap.select(e.size(count), e.size(length), keyAt));
    };
    Size tasks = e.body.extentOf(e.schedule.outer) * min(count, 1);
    e.forTasks(tasks, [&](const Int &row) {
      e.enter(e.schedule.outer, row);
      ifPositive(e.b, e.size(sorts), sortRow, selectInHeap);
    });
    return tasks;
  }
};

} // namespace

constexpr const CpuScheduler &kTopK = TopKScheduler();

} // namespace opweld::codegen::cpu
