// Scan, Segment, Scatter and TopK: each result has one owner, who goes along the middle loop.

#include "codegen/common/Accumulator.h"
#include "codegen/common/Elementwise.h"
#include "codegen/cuda/GlobalMemory.h"
#include "codegen/cuda/Schedules.h"
#include "codegen/cuda/Tuning.h"
#include "ir/MapKind.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;
using namespace opweld::gk::gpu;

namespace opweld::codegen::cuda {
namespace {

/// The kernel's one serial op.
struct Serial {
  explicit Serial(Emitter &e)
      : e(e), id(e.body.serials().front()), node(e.body.nodes[id]), op(*node.as<SerialNode>()),
        sum(e.b, ReduceKind::Sum, node.type), length(e.extent(op.axes.along)) {}

  Point along(const Point &owner, const Int &position) const {
    return e.enter(owner, op.axes.along, position, length);
  }
  Value emptyTotal() const { return sum.toTotal(sum.emptyPartial(0)); }
  Value addSource(Point &point, Value total) const {
    return sum.combine(total, sum.toTotal(sum.lift(e.value(point, node.operands[0]))));
  }
  void storeResults(Point &point, Value total) const {
    point.values[id] = sum.finish(total);
    e.storeAt(point, e.body.storesOver(node.axes));
  }
  /// An i64 operand, brought into [low, high].
  Int clamped(Point &point, unsigned operand, int64_t low, const Size &high) const {
    Int value(e.b, e.value(point, node.operands[operand]));
    return {e.b, resize(e.b, max(min(value, e.size(high)), low).get(e.b), e.indexType)};
  }

  Emitter &e;
  NodeId id;
  const Node &node;
  const SerialNode &op;
  Accumulator sum;
  Size length;
};

/// A key and its position. Of equal keys the earlier is the better.
struct Entry {
  Value key, position;
};

Value isBetter(Builder &b, const Entry &x, const Entry &y) {
  using enum arith::CmpIPredicate;
  Value isTie = arith::CmpIOp::create(b, eq, x.key, y.key);
  Value isEarlier = arith::CmpIOp::create(b, slt, x.position, y.position);
  return arith::SelectOp::create(b, isTie, isEarlier, arith::CmpIOp::create(b, sgt, x.key, y.key));
}

Entry choose(Emitter &e, Condition condition, const Entry &x, const Entry &y) {
  return {e.select(condition, x.key, y.key), e.select(condition, x.position, y.position)};
}

/// The best entry of the row that is worse than `previous`, in all threads of the warp.
Entry nextBest(const Serial &top, const Point &row, const Entry &previous) {
  Emitter &e = top.e;
  NodeId source = top.node.operands.front();
  auto visit = [&](const Int &step, ValueRange carried) {
    Int position = e.id() % kWarpThreads;
    position = position + step * kWarpThreads;
    Point point = e.enter(row, top.op.axes.along, position, alignUp(top.length, kWarpThreads));
    Entry entry{emitRankKey(e.b, e.value(point, source), e.body.nodes[source].type),
                e.get(point.loops.back().counter)};
    Entry best{carried[0], carried[1]};
    Condition isLeft = isBetter(e.b, previous, entry);
    best = choose(e, e.both(isLeft, isBetter(e.b, entry, best)), entry, best);
    return Values{best.key, best.position};
  };
  Values own = e.repeat(e.size(ceilDiv(top.length, kWarpThreads)),
                        {Int(INT64_MIN).get(e.b), e.get(e.size(top.length))}, visit);
  Entry best{own[0], own[1]};
  for (int64_t bit = 1; bit < kWarpThreads; bit *= 2) {
    Entry other{e.shuffle(best.key, bit), e.shuffle(best.position, bit)};
    best = choose(e, isBetter(e.b, other, best), other, best);
  }
  return best;
}

/// Makes the results in `owned` at `owner`, a point of the outer and the inner loop.
void scatterInto(const Serial &scatter, const Point &owner, const Range &owned) {
  Emitter &e = scatter.e;
  const AxisList &results = scatter.op.axes.results;
  Type element = scatter.node.type;
  auto addressAt = [&](const Int &row) {
    Point point = e.enter(owner, results, row, e.extent(results));
    Int offset = e.offset(point, e.body.stores.front().index, 0);
    return e.advance(e.buffer(e.slotOfStore(0)), storageType(element), offset);
  };
  Value identity =
      emitEncode(e.b, emitConstant(e.b, identityOf(scatter.op.kind, element)), element);
  forRange(e.b, owned, 1, [&](const Int &row) { e.store(addressAt(row), identity); });
  e.repeat(e.size(scatter.length), {}, [&](const Int &position, ValueRange) {
    Point point = scatter.along(owner, position);
    Int row = scatter.clamped(point, 1, -1, e.extent(results));
    Condition isAfterBegin = e.isBelow(owned.begin - 1, row);
    e.when(e.both(isAfterBegin, e.isBelow(row, owned.end)), [&] {
      Value address = addressAt(row);
      Value old = emitDecode(e.b, e.load(address, storageType(element)), element);
      Value source = e.value(point, scatter.node.operands[0]);
      Value next = emitMap(e.b, combinerOf(scatter.op.kind), {old, source}, element, element);
      e.store(address, emitEncode(e.b, next, element));
    });
    return Values();
  });
}

AxisList ownersOf(const SerialNode &op) {
  return llvm::to_vector<4>(llvm::concat<const Axis>(op.axes.outer, op.axes.inner));
}

} // namespace

Size emitScanStep(Emitter &e) {
  Serial scan(e);
  return e.forEachPoint(ownersOf(scan.op), [&](Point &owner) {
    Int length = e.size(scan.length);
    e.repeat(length, scan.emptyTotal(), [&](const Int &step, ValueRange before) {
      Point point = scan.along(owner, scan.op.isReversed ? length - 1 - step : step);
      Value after = scan.addSource(point, before[0]);
      scan.storeResults(point, scan.op.isExclusive ? before[0] : after);
      return Values{after};
    });
  });
}

Size emitSegmentStep(Emitter &e) {
  Serial segment(e);
  return e.forEachPoint(segment.op.axes.ofResult(), [&](Point &owner) {
    Range range{segment.clamped(owner, 1, 0, segment.length),
                segment.clamped(owner, 2, 0, segment.length)};
    Values total = forRange(e.b, range, 1, segment.emptyTotal(), [&](const Int &k, ValueRange sum) {
      Point point = segment.along(owner, k);
      return Values{segment.addSource(point, sum[0])};
    });
    segment.storeResults(owner, total[0]);
  });
}

/// A thread owns some rows of one column of the results. Each owner reads all of the column's
/// indices, so the rows are cut into only as many parts as fill the device.
Size emitScatterStep(Emitter &e) {
  Serial scatter(e);
  AxisList owners = ownersOf(scatter.op);
  Size columns = e.extent(owners);
  Size rows = e.extent(scatter.op.axes.results);
  Size rowsPerPart = max(ceilDiv(rows, max(floorDiv(kScatterThreads, columns), 1)), 1);
  return e.forEachThread(columns * ceilDiv(rows, rowsPerPart), [&](const Int &thread) {
    Point owner = e.enter(e.origin(), owners, thread % e.size(columns), columns);
    Int begin = thread / e.size(columns);
    begin = begin * e.size(rowsPerPart);
    scatterInto(scatter, owner, {begin, min(begin + e.size(rowsPerPart), e.size(rows))});
  });
}

/// A warp takes a row, and goes over it once for each result.
Size emitTopKStep(Emitter &e) {
  Serial top(e);
  const AxisList &results = top.op.axes.results;
  Size rows = e.extent(e.schedule.outer);
  return e.forEachThread(rows * kWarpThreads, [&](const Int &thread) {
    Point row = e.enter(e.origin(), e.schedule.outer, thread / kWarpThreads, rows);
    Values first{Int(INT64_MAX).get(e.b), e.get(-1)};
    e.repeat(e.size(e.extent(results)), first, [&](const Int &rank, ValueRange previous) {
      Entry best = nextBest(top, row, {previous[0], previous[1]});
      Point point = e.enter(row, results, rank, e.extent(results));
      point.isReal = e.isEqual(thread % kWarpThreads, 0);
      emitStores(e, point, 0, resize(e.b, best.position, top.node.type));
      return Values{best.key, best.position};
    });
  });
}

} // namespace opweld::codegen::cuda
