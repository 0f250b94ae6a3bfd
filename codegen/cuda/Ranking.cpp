// The network merges sorted runs of 1, 2, 4, ... elements. A merge first compares each element of a
// run with its mirror image in the next run, and then those at half the distance, a quarter, and so
// on. The better always goes to the front, so the slots past the row's end can be left out.

#include "codegen/cuda/Ranking.h"

#include "codegen/common/math/Lanes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// The most results that are selected one by one, each in a sweep over the row.
constexpr int64_t kMaxSelected = 32;

class Network {
public:
  Network(const Serial &top, const Point &row)
      : top(top), e(top.e), row(row), length(e.size(top.length)) {}

  void emit() const;

private:
  Lanes lanes(const Int &number) const { return {e.b, e.get(number)}; }
  Value addressOf(const Int &slot) const;
  /// The block's threads share the numbers below `count`, and then wait for each other.
  void forAll(const Int &count, llvm::function_ref<void(Int)> body) const;
  void order(const Int &front, const Int &back) const;
  void compareAll(const Int &shift, Condition isMirrored) const;

  const Serial &top;
  Emitter &e;
  const Point &row;
  Int length;
};

Value Network::addressOf(const Int &slot) const {
  Point point = e.enter(row, top.op.axes.results, slot, top.length);
  Int offset = e.offset(point, e.body.stores.front().index, 0);
  return e.advance(e.buffer(e.slotOfStore(0)), top.node.type, offset);
}

void Network::forAll(const Int &count, llvm::function_ref<void(Int)> body) const {
  forRange(e.b, {e.id(), Int(e.b, e.get(count))}, kBlockThreads, body);
  e.barrier();
}

void Network::order(const Int &front, const Int &back) const {
  Value addresses[] = {addressOf(front), addressOf(back)};
  auto entryIn = [&](Value address) {
    Int position(e.b, resize(e.b, e.load(address, top.node.type), e.indexType));
    Point point = top.along(row, position);
    return entryAt(top, point);
  };
  Entry first = entryIn(addresses[0]);
  Entry second = entryIn(addresses[1]);
  e.when(isBetter(e.b, second, first), [&] {
    e.store(addresses[0], resize(e.b, second.position, top.node.type));
    e.store(addresses[1], resize(e.b, first.position, top.node.type));
  });
}

/// One layer: the slots that differ in bit `shift`, and if mirrored in all lower bits too.
void Network::compareAll(const Int &shift, Condition isMirrored) const {
  Lanes distance = lanes(1) << lanes(shift);
  Lanes lowBits = distance - 1;
  Lanes flipped = select(Lanes(e.b, isMirrored), distance | lowBits, distance);
  Lanes pairs = ((lanes(length) >> 1) + lowBits) & ~lowBits;
  forAll(Int(e.b, pairs.value()), [&](const Int &pair) {
    Lanes front = lanes(pair) + (lanes(pair) & ~lowBits);
    Int back(e.b, (front ^ flipped).value());
    e.when(e.isBelow(back, length), [&] { order(Int(e.b, front.value()), back); });
  });
}

void Network::emit() const {
  forAll(length, [&](const Int &slot) {
    Value address = addressOf(slot);
    e.store(address, resize(e.b, e.get(slot), top.node.type));
  });
  Value zeros = LLVM::CountLeadingZerosOp::create(e.b, e.indexType, e.get(max(length - 1, 0)),
                                                  /*is_zero_poison=*/false);
  forRange(e.b, {0, e.indexType.getWidth() - Int(e.b, zeros)}, 1, [&](const Int &merge) {
    forRange(e.b, {0, merge + 1}, 1, [&](const Int &layer) {
      Condition isFirst = e.isEqual(layer, 0);
      compareAll(merge - layer, isFirst);
    });
  });
}

} // namespace

Entry entryAt(const Serial &top, Point &point) {
  Emitter &e = top.e;
  NodeId source = top.node.operands.front();
  return {emitRankKey(e.b, e.value(point, source), e.body.nodes[source].type),
          e.get(point.loops.back().counter)};
}

Condition isBetter(Builder &b, const Entry &x, const Entry &y) {
  using enum arith::CmpIPredicate;
  Value isTie = arith::CmpIOp::create(b, eq, x.key, y.key);
  Value isEarlier = arith::CmpIOp::create(b, slt, x.position, y.position);
  return arith::SelectOp::create(b, isTie, isEarlier, arith::CmpIOp::create(b, sgt, x.key, y.key));
}

bool paysToSort(const Size &results) { return exceeds(results, kMaxSelected) != 0; }

void widenToSorts(Block &block) {
  for (TopKOp op : llvm::make_early_inc_range(block.getOps<TopKOp>())) {
    Shape shape = shapeOf(op.getSource());
    if (shape == shapeOf(op) || !paysToSort(shapeOf(op).back()))
      continue;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value all = TopKOp::create(b, tensorType(shape, elementOf(op)), op.getSource());
    auto axes = llvm::to_vector(llvm::seq<int64_t>(std::ssize(shape)));
    SmallVector<int64_t> steps(shape.size(), 1);
    Value first = SliceOp::create(b, op.getType(), all, b.getAttr<SizesAttr>(Shape(shape.size())),
                                  axes, steps);
    op.replaceAllUsesWith(first);
    op.erase();
  }
}

void emitBitonicSort(const Serial &top, const Point &row) { Network(top, row).emit(); }

} // namespace opweld::codegen::cuda
