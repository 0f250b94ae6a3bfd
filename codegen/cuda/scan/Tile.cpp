#include "codegen/cuda/scan/Tile.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

/// Of all banks of shared memory together.
constexpr int64_t kBankBytes = 128;
/// That a thread has in flight.
constexpr int64_t kMaxLoads = 8;

/// Vectors divide what they lie along. Else single elements keep neighbouring threads together.
static int64_t lanesOf(const Emitter &e, const ScanTiling &tiling) {
  bool hasColumns = !e.schedule.inner.empty();
  const AxisList &axes = hasColumns ? e.schedule.inner : e.schedule.middle;
  int64_t lanes = e.lanesFor(axes, hasColumns ? kVectorBytes / tiling.slotBytes : kMaxLanes);
  while (!e.extent(axes).exactDiv(lanes))
    lanes /= 2;
  return lanes;
}

ScanTile::ScanTile(const Serial &scan, const ScanTiling &tiling, const Int &strip)
    : scan(scan), e(scan.e), tiling(tiling), slotType(scan.sum.partialType()),
      hasColumns(!e.schedule.inner.empty()), lanes(lanesOf(e, tiling)),
      height(e, e.size(tiling.height)), width(e, e.size(tiling.width)),
      chainLength(e, tiling.hasTree ? min(height, kRowsPerBlock) : Int(height)),
      memory(e.shared(tiling.maxCapacity * tiling.slotBytes + TeamTree::kBytes)) {
  Int depth = e.size(tiling.depth);
  Int strips = e.size(tiling.stripsPerSlab());
  elements = depth * height * width;
  firstOuter = strip / strips * depth;
  firstColumn = strip % strips * width;
}

/// Neighbouring threads take neighbouring vectors, or the same element of neighbouring chains.
/// Flipping the low bits of a position by its higher ones puts them in different banks either way.
Value ScanTile::swizzle(const Int &position) {
  int64_t banks = kBankBytes / tiling.slotBytes;
  auto flip = [&](const Int &x, const Int &y) {
    Value left = e.get(x);
    return Int(e.b, e.b.createOrFold<arith::XOrIOp>(left, e.get(y)));
  };
  if (!hasColumns) {
    Int above = position / banks;
    return e.get(flip(position, flip(above, above / banks) % banks));
  }
  Int chain = chainLength.quotientOf(position) % banks;
  return e.get(flip(position, chain - width.remainderOf(chain)));
}

/// Of `position` + `distance`, which have no bit in common.
Value ScanTile::address(const Int &position, const Int &distance) {
  Value first = swizzle(position);
  Value slot = e.b.createOrFold<arith::XOrIOp>(first, swizzle(distance));
  return e.advance(memory, slotType, Int(e.b, slot));
}

void ScanTile::forBatches(const Int &number, ArrayRef<NodeId> roots,
                          llvm::function_ref<void(MutableArrayRef<Point>, ArrayRef<Int>)> visit) {
  int64_t perStep = kBlockThreads * lanes;
  // A step past the end of the tile must also be past the end of the outer loop.
  int64_t steps = elements.known().value_or(tiling.minCapacity) / perStep;
  Point scanned = e.origin();
  scanned.values[scan.id] = scan.emptyTotal();
  int64_t batch = std::clamp<int64_t>(steps, 1, e.batchFor(scanned, roots, lanes, kMaxLoads));
  auto reach = [&](const Size &extent, const Size &side) {
    return side.isConstant() ? alignUp(extent, side.constant()) : extent + lanes;
  };
  bool fillsBlock = elements.known() >= perStep;
  Size outerReach = fillsBlock ? reach(tiling.outer, tiling.depth) : tiling.outer + 1;

  e.repeat(ceilDiv(elements, batch * perStep), {}, [&](const Int &round, ValueRange) {
    SmallVector<Point, 0> points;
    SmallVector<Int> positions;
    for (int64_t step = 0; step < batch; ++step) {
      Int position = (round * batch + step) * perStep;
      position = positions.emplace_back(position + e.id() * lanes);
      Int row = width.quotientOf(position);
      Point point =
          e.enter(e.origin(), e.schedule.outer, firstOuter + height.quotientOf(row), outerReach);
      Int along = height.remainderOf(row);
      point = e.enter(point, e.schedule.middle, number * height + along,
                      reach(tiling.length, tiling.height), hasColumns ? 1 : lanes);
      if (hasColumns)
        point = e.enter(point, e.schedule.inner, firstColumn + width.remainderOf(position),
                        reach(tiling.inner, tiling.width), lanes);
      points.push_back(point);
    }
    visit(points, positions);
    return Values();
  });
  e.barrier();
}

void ScanTile::load(const Int &number) {
  NodeId source = scan.node.operands[0];
  forBatches(number, source, [&](MutableArrayRef<Point> points, ArrayRef<Int> positions) {
    e.fetch(points, source);
    for (auto [point, position] : llvm::zip(points, positions)) {
      Value terms = e.splat(point, scan.sum.lift(e.value(point, source)));
      terms = e.select(point.isReal, terms, e.splat(point, scan.sum.emptyPartial(0)));
      for (int64_t lane = 0; lane < lanes; lane += lanesPerAccess())
        e.store(address(position, lane), hasColumns ? terms : e.lane(terms, lane),
                lanesPerAccess() * tiling.slotBytes);
    }
  });
}

void ScanTile::store(const Int &number) {
  SmallVector<unsigned> stores = e.body.storesOver(scan.node.axes);
  SmallVector<NodeId> roots = e.body.valuesOf(stores);
  Type accessType = lanesPerAccess() > 1 ? VectorType::get(lanes, slotType) : slotType;
  forBatches(number, roots, [&](MutableArrayRef<Point> points, ArrayRef<Int> positions) {
    for (auto [point, position] : llvm::zip(points, positions)) {
      Values parts;
      for (int64_t lane = 0; lane < lanes; lane += lanesPerAccess())
        parts.push_back(
            e.load(address(position, lane), accessType, lanesPerAccess() * tiling.slotBytes));
      Value results = e.fromLanes(parts);
      point.values[scan.id] = scan.sum.isExact() ? scan.sum.finish(results) : results;
    }
    e.fetch(points, roots);
    for (Point &point : points)
      e.storeAt(point, stores);
  });
}

Value ScanTile::walk(const Int &chain, Value start, llvm::function_ref<Value(Value, Value)> visit) {
  Int first = width.quotientOf(chain) * chainLength * width;
  first = first + width.remainderOf(chain);
  int64_t batch = tiling.chainBatch;
  auto addBatch = [&](const Int &round, ValueRange carried) {
    Int from = scan.op.isReversed ? chainLength - (round + 1) * batch : round * batch;
    Values addresses, terms;
    for (int64_t step = 0; step < batch; ++step) {
      Int distance = from + (scan.op.isReversed ? batch - 1 - step : step);
      addresses.push_back(address(first, distance * width));
      terms.push_back(e.load(addresses.back(), slotType));
    }
    Value running = carried[0];
    for (auto [place, term] : llvm::zip(addresses, terms)) {
      Value before = std::exchange(running, scan.sum.combine(running, scan.sum.toTotal(term)));
      if (visit)
        e.store(place, visit(before, running));
    }
    return Values{running};
  };
  auto go = [&] { return e.repeat(chainLength / batch, start, addBatch); };
  Condition exists = e.isBelow(chain, chainLength.quotientOf(elements));
  return e.branch(exists, go, [&] { return Values{start}; }).front();
}

Value ScanTile::total() { return walk(e.id(), scan.emptyTotal(), {}); }

Value ScanTile::scanChains(Value start, ValueRange prefixes) {
  auto result = [&](Value before, Value after) {
    Value total = scan.op.isExclusive ? before : after;
    for (Value prefix : prefixes)
      total = scan.sum.combine(prefix, total);
    return scan.sum.isExact() ? total : scan.sum.finish(total);
  };
  // A thread has several chains only where they are whole lines.
  Int rounds = ceilDiv(chainLength.quotientOf(elements), kBlockThreads);
  Values end = e.repeat(rounds, start, [&](const Int &round, ValueRange) {
    Int chain = round * kBlockThreads;
    return Values{walk(chain + e.id(), start, result)};
  });
  e.barrier();
  return end.front();
}

TeamTree ScanTile::tree(int64_t levels) {
  return {e,
          e.advance(memory, slotType, tiling.maxCapacity),
          {e, chainLength.quotientOf(height)},
          width,
          levels,
          scan.emptyTotal(),
          [this](Value x, Value y) { return scan.sum.combine(x, y); },
          scan.op.isReversed};
}

std::pair<Int, Condition> ScanTile::line() {
  Int outer = firstOuter + height.quotientOf(width.quotientOf(e.id()) * chainLength);
  Int column = firstColumn + width.remainderOf(e.id());
  Int inner = e.size(tiling.inner);
  Condition exists = e.isBelow(e.id(), chainLength.quotientOf(elements));
  exists = e.both(exists, e.isBelow(outer, e.size(tiling.outer)));
  exists = e.both(exists, e.isBelow(column, inner));
  return {min(outer * inner + column, e.size(tiling.lines()) - 1), exists};
}

} // namespace opweld::codegen::cuda
