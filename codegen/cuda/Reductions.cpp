#include "codegen/cuda/Reductions.h"

#include "codegen/common/SumTree.h"
#include "codegen/cuda/Tuning.h"
#include "ir/SumOrder.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

static int64_t lanesOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

static Values split(Emitter &e, Value value) {
  Values lanes;
  for (int64_t lane = 0; lane < lanesOf(value); ++lane)
    lanes.push_back(e.lane(value, lane));
  return lanes;
}

static int64_t alignmentOf(Type element, int64_t lanes) {
  return std::min(kVectorBytes, lanes * byteWidth(element));
}

Values Reductions::emptyPartials(int64_t lanes) const {
  return map([&](const Accumulator &accumulator, size_t) {
    return accumulator.emptyPartial(lanes > 1 ? lanes : 0);
  });
}

Values Reductions::toTotals(ValueRange partials) const {
  return map(
      [&](const Accumulator &accumulator, size_t k) { return accumulator.toTotal(partials[k]); });
}

Values Reductions::operandsAt(Point &point, Condition counts) const {
  SmallVector<NodeId> operands = operandsAnd();
  Values empty = counts ? emptyPartials(point.lanes) : Values(size());
  return map([&](const Accumulator &accumulator, size_t k) {
    Value operand = accumulator.lift(e.splat(point, e.value(point, operands[k])));
    return e.select(counts, operand, empty[k]);
  });
}

Values Reductions::combine(ValueRange x, ValueRange y) const { return combineIf({}, x, y); }

Values Reductions::combineIf(Condition counts, ValueRange before, ValueRange next) const {
  return map([&](const Accumulator &accumulator, size_t k) {
    return e.select(counts, accumulator.combine(before[k], next[k]), before[k]);
  });
}

Values Reductions::combineWithThread(ValueRange partials, int64_t mask) const {
  return map([&](const Accumulator &accumulator, size_t k) {
    Values lanes = split(e, partials[k]);
    for (Value &lane : lanes)
      lane = e.shuffle(lane, mask);
    return accumulator.combine(partials[k], e.fromLanes(lanes));
  });
}

Values Reductions::halve(ValueRange partials, int64_t threads) const {
  Values halved = partials;
  for (int64_t mask = threads / 2; mask > 0; mask /= 2)
    halved = combineWithThread(halved, mask);
  return map([&](const Accumulator &accumulator, size_t k) {
    Values lanes = split(e, halved[k]);
    for (size_t half = lanes.size() / 2; half > 0; half /= 2)
      for (size_t lane = 0; lane < half; ++lane)
        lanes[lane] = accumulator.combine(lanes[lane], lanes[lane + half]);
    return lanes.front();
  });
}

Values Reductions::tree(const Size &count, int64_t lanes, llvm::function_ref<Values(Int)> leaf,
                        bool isOneNode) const {
  if (count == 1)
    return leaf(0);
  Values empty = emptyTotals(lanes);
  Size levels = isOneNode ? 0 : treeLevels(count) - 1;
  int64_t room = levels.isConstant() ? levels.constant() : kMaxTreeLevels;
  Values nodes;
  for (Value total : room > 0 ? empty : Values())
    nodes.push_back(e.local(total.getType(), room));
  auto load = [&](const Int &level) {
    Values open;
    for (auto [array, total] : llvm::zip(nodes, empty))
      open.push_back(e.load(e.advance(array, total.getType(), level), total.getType()));
    return open;
  };
  auto store = [&](const Int &level, ValueRange open) {
    for (auto [array, total] : llvm::zip(nodes, open))
      e.store(e.advance(array, total.getType(), level), total);
  };
  auto add = [&](ValueRange x, ValueRange y) { return combine(x, y); };
  return SumTree{e.b, e.indexType, e.size(levels), empty, add, load, store}.sum(e.size(count),
                                                                                leaf);
}

void Reductions::define(Point &point, ValueRange totals) const {
  for (auto [id, total] : llvm::zip(ids, totals))
    point.values[id] = Accumulator(e.b, e.body.nodes[id]).finish(total);
}

Values Reductions::resultsAt(const Point &point) const {
  return map([&](const Accumulator &accumulator, size_t k) {
    return accumulator.lift(point.values[ids[k]]);
  });
}

Values Reductions::loadPartials(const Int &position) const {
  return map([&](const Accumulator &accumulator, size_t k) {
    Type element = accumulator.partialType();
    return e.load(e.partial(ids[k], element, position), element);
  });
}

void Reductions::storePartials(const Int &position, ValueRange partials) const {
  for (auto [id, partial] : llvm::zip(ids, partials))
    e.store(e.partial(id, getElementTypeOrSelf(partial), position), partial);
}

Exchange::Exchange(Emitter &e, ValueRange like, int64_t capacity) : e(e) {
  int64_t end = 0;
  for (Value value : like) {
    Type element = getElementTypeOrSelf(value);
    int64_t start = std::exchange(end, end + static_cast<int64_t>(llvm::alignTo(
                                                 capacity * byteWidth(element), kVectorBytes)));
    arrays.emplace_back(e.advance(e.shared(end), e.b.getI8Type(), start), element);
  }
}

Values Exchange::load(const Int &position, int64_t lanes) const {
  Values values;
  for (auto [array, element] : arrays)
    values.push_back(e.load(e.advance(array, element, position),
                            lanes > 1 ? VectorType::get(lanes, element) : element,
                            alignmentOf(element, lanes)));
  return values;
}

void Exchange::store(const Int &position, ValueRange values) const {
  for (auto [array, value] : llvm::zip(arrays, values))
    e.store(e.advance(array.first, array.second, position), value,
            alignmentOf(array.second, lanesOf(value)));
}

} // namespace opweld::codegen::cuda
