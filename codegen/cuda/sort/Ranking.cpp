#include "codegen/cuda/sort/Ranking.h"

#include "codegen/common/Elementwise.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

/// The reverse of `emitRankKey`'s order, in no more bits than the element has, since each byte
/// costs a radix sort a pass.
static Lanes keyOf(Builder &b, Value value, Type element) {
  Lanes bits(b, emitEncode(b, value, element));
  if (bits.isFloat())
    bits = bits.bits();
  if (element.isUnsignedInteger() || element.isInteger(1))
    return (~bits).asUnsigned();
  Lanes highest = bits.integer(llvm::maxIntN(bits.width()));
  if (isa<FloatType>(element)) {
    Lanes negated = -(bits & highest);
    bits = select(bits < 0, negated, bits);
    bits = select(isNan({b, value}), highest, bits);
  }
  return (highest - bits).asUnsigned();
}

Ranking::Ranking(const Body &body, const Schedule &loops) {
  // More would leave warps idle in a short row.
  constexpr int64_t kMaxRankedLanes = 4;
  const Node &node = body.nodes[body.serials().front()];
  axes = node.as<SerialNode>()->axes;
  source = node.operands.front();
  rows = body.extentOf(axes.outer);
  length = body.extentOf(axes.along);
  results = body.extentOf(axes.results);
  keyBytes = byteWidth(body.nodes[source].type);
  entryBytes = entryBytesFor(body.nodes[source].type);
  lanes = lanesFor(body, loops, axes.along, kMaxRankedLanes);
}

static Point enterRow(Emitter &e, const SerialAxes &axes, const Int &row) {
  return e.enter(e.origin(), axes.outer, row, e.extent(axes.outer));
}

Lanes Ranking::keyAt(Emitter &e, const Int &row, const Int &position) const {
  Point point = e.enter(enterRow(e, axes, row), axes.along, position, length);
  return keyOf(e.b, e.value(point, source), e.body.nodes[source].type);
}

SmallVector<Entry> Ranking::load(Emitter &e, const Int &row, const Int &first, const Int &stride,
                                 int64_t count, const Int &end) const {
  Point start = enterRow(e, axes, row);
  e.hoist(start, source);
  Int last = (end - 1) / lanes * lanes;
  SmallVector<Int> positions;
  SmallVector<Point, 4> points;
  for (int64_t step = 0; step < count; ++step) {
    Int position = min(positions.emplace_back(first + stride * step), last);
    points.push_back(e.enter(start, axes.along, position, alignUp(length, lanes), lanes));
  }
  size_t batch = e.batchFor(points.front(), source, lanes, 2 * kMaxStepsInBatch);
  SmallVector<Entry> entries;
  for (size_t step = 0; step < points.size(); ++step) {
    if (step % batch == 0)
      e.fetch(MutableArrayRef(points).drop_front(step).take_front(batch), source);
    Value vector = e.value(points[step], source);
    for (int64_t lane = 0; lane < lanes; ++lane) {
      Int position = positions[step] + lane;
      Lanes key = keyOf(e.b, e.lane(vector, lane), e.body.nodes[source].type);
      Entry entry = Entry::of(key, toWord(e, position), entryBytes);
      Condition isReal = e.isBelow(position, end);
      entries.push_back(choose(isReal, entry, Entry::none(e, entryBytes)));
    }
  }
  return entries;
}

void Ranking::store(Emitter &e, const Int &row, const Int &rank, const Entry &entry) const {
  Point point = e.enter(enterRow(e, axes, row), axes.results, rank, results);
  NodeId id = e.body.serials().front();
  point.values[id] = entry.payload.toInteger(64).value();
  e.storeAt(point, e.body.storesOver(e.body.nodes[id].axes));
}

} // namespace opweld::codegen::cuda
