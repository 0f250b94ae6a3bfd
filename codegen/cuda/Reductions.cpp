#include "codegen/cuda/Reductions.h"

#include "codegen/cuda/Tuning.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

int64_t lanesOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

int64_t alignmentOf(Type element, int64_t lanes) {
  return std::min(kVectorBytes, lanes * byteWidth(element));
}

/// A butterfly over the bits of the thread id from `first` to below `end`, the lowest first. Both
/// partners compute x ∘ y, so they get the same bits.
class Butterfly {
public:
  struct Item {
    Accumulator accumulator;
    Value value;
  };

  Butterfly(Emitter &e, const Size &first, const Size &end) : e(e), first(first), end(end) {}

  void withinWarps(Item &item) const {
    for (int64_t bit = 1; bit < kWarpThreads; bit *= 2)
      if (mayUse(bit))
        item.value = join(item, bit, item.value, e.shuffle(item.value, bit));
  }

  /// Each thread publishes its value, and reads those of its partners in the other warps.
  void acrossWarps(MutableArrayRef<Item> items) const {
    if (!mayUse(kWarpThreads) && !mayUse(2 * kWarpThreads) && !mayUse(4 * kWarpThreads))
      return;
    auto current = [&] {
      return llvm::map_to_vector(items, [](Item &item) { return item.value; });
    };
    auto exchange = [&] {
      for (auto [number, item] : llvm::enumerate(items))
        e.store(addressOf(number, item, 0), item.value);
      e.barrier();
      Values results;
      for (auto [number, item] : llvm::enumerate(items))
        results.push_back(gather(number, item, kBlockThreads / 2, 0));
      // Without a use here, LLVM sinks the sums to the final store and keeps all their terms live.
      if (items.size() > 1)
        for (auto [number, item] : llvm::enumerate(items))
          e.store(addressOf(items.size() + number, item, 0), results[number]);
      e.barrier();
      return results;
    };
    Values results = e.branch(e.isBelow(kWarpThreads, e.size(end)), exchange, current);
    for (auto [item, result] : llvm::zip(items, results))
      item.value = result;
  }

private:
  static_assert(kBlockThreads == 8 * kWarpThreads);

  bool mayUse(int64_t bit) const {
    return (!first.isConstant() || bit >= first.constant()) &&
           (!end.isConstant() || bit < end.constant());
  }

  Value join(const Item &item, int64_t bit, Value own, Value other) const {
    Condition isAbove = e.isBelow(e.size(first), bit + 1);
    Condition isUsed = e.both(isAbove, e.isBelow(bit, e.size(end)));
    return e.select(isUsed, item.accumulator.combine(own, other), own);
  }

  Value addressOf(size_t number, const Item &item, int64_t flipped) const {
    constexpr int64_t kArrayBytes = kBlockThreads * sizeof(double);
    int64_t start = int64_t(number) * kArrayBytes;
    Value own = e.get(e.id());
    Int thread(e.b, arith::XOrIOp::create(e.b, own, e.get(flipped)));
    return e.advance(e.advance(e.shared(start + kArrayBytes), e.b.getI8Type(), start),
                     item.value.getType(), thread);
  }

  /// The tree over the warp bits up to `bit`, as the thread whose id differs by `flipped` has it.
  Value gather(size_t number, const Item &item, int64_t bit, int64_t flipped) const {
    if (bit < kWarpThreads)
      return flipped == 0 ? item.value
                          : e.load(addressOf(number, item, flipped), item.value.getType());
    Value own = gather(number, item, bit / 2, flipped);
    return mayUse(bit) ? join(item, bit, own, gather(number, item, bit / 2, flipped | bit)) : own;
  }

  Emitter &e;
  Size first, end;
};

} // namespace

Values Reductions::emptyPartials(int64_t lanes) const {
  return map([&](const Accumulator &accumulator, size_t) {
    return accumulator.emptyPartial(lanes > 1 ? lanes : 0);
  });
}

Values Reductions::emptyTotals(int64_t lanes) const {
  Values partials = emptyPartials(lanes);
  return map(
      [&](const Accumulator &accumulator, size_t k) { return accumulator.toTotal(partials[k]); });
}

Values Reductions::accumulate(Point &point, ValueRange partials, Condition counts) const {
  SmallVector<NodeId> operands = operandsAnd();
  return map([&](const Accumulator &accumulator, size_t k) {
    Value operand = accumulator.lift(e.splat(point, e.value(point, operands[k])));
    return e.select(counts, accumulator.combine(partials[k], operand), partials[k]);
  });
}

Values Reductions::addChunk(ValueRange totals, ValueRange partials, Condition counts) const {
  return map([&](const Accumulator &accumulator, size_t k) {
    return e.select(counts, accumulator.combine(totals[k], accumulator.toTotal(partials[k])),
                    totals[k]);
  });
}

Values Reductions::combineLanes(ValueRange partials) const {
  return map([&](const Accumulator &accumulator, size_t k) {
    Values lanes;
    for (int64_t lane = 0; lane < lanesOf(partials[k]); ++lane)
      lanes.push_back(e.lane(partials[k], lane));
    for (size_t distance = 1; distance < lanes.size(); distance *= 2)
      for (size_t lane = 0; lane < lanes.size(); lane += 2 * distance)
        lanes[lane] = accumulator.combine(lanes[lane], lanes[lane + distance]);
    return lanes.front();
  });
}

Values Reductions::combineThreads(ValueRange values, const Size &stride, const Size &count) const {
  if (count == 1 || values.empty())
    return values;
  // Threads that lie apart by a run-time stride always span the block.
  Butterfly butterfly(e, stride, stride.isConstant() ? stride * count : kBlockThreads);
  int64_t lanes = lanesOf(values.front());
  std::vector<Butterfly::Item> items;
  for (auto [id, value] : llvm::zip(ids, values))
    for (int64_t lane = 0; lane < lanes; ++lane)
      butterfly.withinWarps(
          items.emplace_back(Butterfly::Item{{e.b, e.body.nodes[id]}, e.lane(value, lane)}));
  for (size_t next = 0; next < items.size(); next += kValuesPerExchange)
    butterfly.acrossWarps(MutableArrayRef(items).drop_front(next).take_front(kValuesPerExchange));
  return map([&](const Accumulator &, size_t k) {
    return e.fromLanes(llvm::map_to_vector(ArrayRef(items).slice(k * lanes, lanes),
                                           [](const Butterfly::Item &item) { return item.value; }));
  });
}

void Reductions::define(Point &point, ValueRange totals) const {
  for (auto [id, total] : llvm::zip(ids, totals))
    point.values[id] = Accumulator(e.b, e.body.nodes[id]).finish(total);
}

Values Reductions::loadPartials(const Int &position, int64_t lanes) const {
  return map([&](const Accumulator &accumulator, size_t k) {
    Type element = accumulator.partialType();
    return e.load(e.partial(ids[k], element, position),
                  lanes > 1 ? VectorType::get(lanes, element) : element,
                  alignmentOf(element, lanes));
  });
}

void Reductions::storePartials(const Int &position, ValueRange partials) const {
  for (auto [id, partial] : llvm::zip(ids, partials)) {
    Type element = getElementTypeOrSelf(partial);
    e.store(e.partial(id, element, position), partial, alignmentOf(element, lanesOf(partial)));
  }
}

} // namespace opweld::codegen::cuda
