// Segment: a thread sums a short segment for one vector of columns. The long ones are left to other
// blocks of the same grid, in which a thread takes a leaf of the tree.

#include "codegen/cuda/Serial.h"
#include "codegen/cuda/TeamTree.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// The longest segment that a thread sums alone.
constexpr int64_t kShortSegment = 4 * kRowsPerBlock;
constexpr int64_t kMaxLoads = 8;

class Segments {
public:
  explicit Segments(Emitter &e);

  /// Returns the blocks that it takes. `block` counts from its first.
  Size emitShort(const Int &block);
  /// A block takes the long ones in a *group* of segments, for a strip of the columns.
  void emitLong(const Int &block);
  Size longBlocks() const {
    return exceeds(segment.length, kShortSegment) * e.extent(axes.outer) * groups * strips;
  }

private:
  Range rangeOf(Point &result) const {
    return {segment.clamped(result, 1, 0, segment.length),
            segment.clamped(result, 2, 0, segment.length)};
  }
  Condition isLong(const Range &range) { return e.isBelow(kShortSegment, range.end - range.begin); }
  Value sumLeaf(const Point &result, const Range &range, const Int &leaf);
  Condition isAnyLong(const Point &outer, const Range &group, Value exchange);

  Emitter &e;
  Serial segment;
  const SerialAxes &axes;
  Size count, columns;
  Size perGroup, groups, stripWidth, strips;
};

/// Unless segments overlap, few can be long, so a group has as many as would cover one node.
Segments::Segments(Emitter &e)
    : e(e), segment(e), axes(segment.op.axes), count(e.extent(axes.results)),
      columns(e.extent(axes.inner)) {
  constexpr int64_t kResidentBlocks = 8 * kMultiprocessors;
  Size nodes = floorDiv(segment.length, kRowsPerBlock * kChildrenPerNode);
  perGroup = min(ceilDiv(count, max(nodes, kResidentBlocks)), kBlockThreads);
  groups = ceilDiv(count, perGroup);
  Size share = floorDiv(e.extent(axes.ofResult()), kResidentBlocks);
  stripWidth = min(powerOfTwoFor(share, kSectorBytes / byteWidth(segment.node.type), kWarpThreads),
                   powerOfTwoAbove(columns, kWarpThreads));
  strips = ceilDiv(columns, stripWidth);
}

/// A leaf past the end of `range` is empty.
Value Segments::sumLeaf(const Point &result, const Range &range, const Int &leaf) {
  NodeId source = segment.node.operands[0];
  Int first = range.begin + leaf * kRowsPerBlock;
  Int length = max(min(range.end - first, kRowsPerBlock), 0);
  Values total{e.splat(result, segment.emptyTotal())};
  // Whole batches come first, so that nothing is loaded twice.
  for (int64_t batch : {e.batchFor(result, source, result.lanes, kMaxLoads), int64_t(1)}) {
    total = e.repeat(length / batch, total, [&](const Int &step, ValueRange before) {
      SmallVector<Point, 0> points;
      for (int64_t k = 0; k < batch; ++k)
        points.push_back(segment.along(result, first + step * batch + k));
      e.fetch(points, source);
      Value sum = before[0];
      for (Point &point : points)
        sum = segment.addSource(point, sum);
      return Values{sum};
    });
    Int rest = length % batch;
    first = first + length - rest;
    length = rest;
  }
  return total.front();
}

Size Segments::emitShort(const Int &block) {
  AxisList owners = llvm::to_vector<4>(llvm::concat<const Axis>(axes.outer, axes.results));
  int64_t lanes = axes.inner.empty() ? 1 : e.lanesFor(axes.inner, kMaxLanes);
  while (!columns.exactDiv(lanes))
    lanes /= 2;
  Size vectors = ceilDiv(columns, lanes);
  Size threads = e.extent(owners) * vectors;
  Int thread = block * kBlockThreads;
  thread = thread + e.id();
  e.when(e.isBelow(thread, e.size(threads)), [&] {
    Point result = e.enter(e.origin(), owners, thread / e.size(vectors), e.extent(owners));
    result = e.enter(result, axes.inner, thread % e.size(vectors) * lanes, vectors * lanes, lanes);
    Range range = rangeOf(result);
    e.when(e.isBelow(range.end - range.begin, kShortSegment + 1), [&] {
      Int leaves = ceilDiv(max(range.end - range.begin, 0), kRowsPerBlock);
      Value empty = e.splat(result, segment.emptyTotal());
      Values total = e.repeat(leaves, empty, [&](const Int &leaf, ValueRange before) {
        return Values{segment.sum.combine(before[0], sumLeaf(result, range, leaf))};
      });
      segment.storeResults(result, total.front());
    });
  });
  return ceilDiv(threads, kBlockThreads);
}

/// A thread looks at each segment of `group`.
Condition Segments::isAnyLong(const Point &outer, const Range &group, Value exchange) {
  Point result = e.enter(outer, axes.results, min(group.begin + e.id(), group.end - 1), count);
  Range range = rangeOf(result);
  Int longest = range.end - range.begin;
  for (int64_t mask = 1; mask < kWarpThreads; mask *= 2)
    longest = max(longest, Int(e.b, e.shuffle(e.get(longest), mask)));
  e.when(e.isEqual(e.id() % kWarpThreads, 0),
         [&] { e.store(e.advance(exchange, e.indexType, e.id() / kWarpThreads), e.get(longest)); });
  e.barrier();
  for (int64_t warp = 0; warp < kBlockThreads / kWarpThreads; ++warp)
    longest = max(longest, Int(e.b, e.load(e.advance(exchange, e.indexType, warp), e.indexType)));
  e.barrier();
  return isLong({0, longest});
}

void Segments::emitLong(const Int &block) {
  PowerOfTwo width(e, e.size(stripWidth));
  TeamTree tree{e,
                e.shared(TeamTree::kBytes),
                {e, width.quotientOf(kBlockThreads)},
                width,
                maxTreeLevels(ceilDiv(segment.length, kRowsPerBlock)),
                segment.emptyTotal(),
                [&](Value x, Value y) { return segment.sum.combine(x, y); }};
  Int above = block / e.size(strips);
  Range group = Range::piece(above % e.size(groups), e.size(perGroup), e.size(count));
  Point strip = e.enter(e.origin(), axes.outer, above / e.size(groups), e.extent(axes.outer));
  Int column = block % e.size(strips) * width;
  strip = e.enter(strip, axes.inner, column + width.remainderOf(e.id()), strips * stripWidth);

  auto sumIfLong = [&](const Int &step, ValueRange) {
    Point result = e.enter(strip, axes.results, group.begin + step, count);
    Range range = rangeOf(result);
    e.when(isLong(range), [&] {
      Int leaves = ceilDiv(range.end - range.begin, kRowsPerBlock);
      Value total =
          tree.sum({0, tree.slots.quotientOf(leaves + tree.slots - 1)}, [&](const Int &round) {
            Int first = round * tree.slots;
            return sumLeaf(result, range, first + tree.slot());
          });
      result.values[segment.id] = segment.sum.finish(total);
      e.storeShared(result, e.body.storesOver(segment.node.axes), tree.slot());
    });
    return Values();
  };
  e.when(isAnyLong(strip, group, tree.exchange),
         [&] { e.repeat(group.end - group.begin, {}, sumIfLong); });
}

struct SegmentScheduler final : GpuScheduler {
  constexpr SegmentScheduler() : GpuScheduler("segment", BodyKind::Segment) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return serialLoops(body); }

  /// The segments are taken to be of one length, and to cover the source.
  Occupancy occupancy(const Body &body, const Schedule &, const Extents &x) const override {
    const SerialNode &op = *body.nodes[body.serials().front()].as<SerialNode>();
    double count = std::max(1.0, estimate(body.extentOf(op.axes.results)));
    double length = estimate(x.rows) / count;
    double sharing =
        length > kShortSegment ? std::min<double>(length / kRowsPerBlock, kWarpThreads) : 1;
    return {x.outer * count * x.vectors * sharing, length / sharing / kMaxLoads};
  }

  Size emit(Emitter &e) const override {
    Segments segments(e);
    if (exceeds(e.extent(e.schedule.middle), kShortSegment) == 0)
      return segments.emitShort(e.block());
    // The blocks for long segments start first.
    Size ofLong = segments.longBlocks();
    Size ofShort;
    e.when(e.isBelow(e.block(), e.size(ofLong)), [&] { segments.emitLong(e.block()); });
    e.when(e.isBelow(e.size(ofLong) - 1, e.block()),
           [&] { ofShort = segments.emitShort(e.block() - e.size(ofLong)); });
    return ofLong + ofShort;
  }
};

} // namespace

constexpr const GpuScheduler &kSegment = SegmentScheduler();

} // namespace opweld::codegen::cuda
