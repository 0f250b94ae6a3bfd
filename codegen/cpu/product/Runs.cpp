#include "codegen/cpu/product/Runs.h"

#include "codegen/common/OpCost.h"
#include "codegen/cpu/cost/Instructions.h"

#include <numeric>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

constexpr double kCyclesPerInstruction = 0.6;
constexpr double kGatherCycles = 30;
constexpr double kRunStartCycles = 5;

double accessCycles(const Body &body, const Index &index, ArrayRef<Axis> axes) {
  return isScattered(body, index, axes) ? kGatherCycles : 1;
}

} // namespace

Span Span::part(const Int &begin, int64_t step) const {
  bool isOnlyPart = length().known().value_or(INT64_MAX) <= step;
  return isOnlyPart ? *this
                    : Span{axes, {begin, min(begin + step, range.end)}, std::gcd(granule, step)};
}

void forParts(Builder &b, const Span &span, int64_t step, const Size &maxLength,
              llvm::function_ref<void(const Span &)> body) {
  if ((step - maxLength).isNonNegative())
    return body(span);
  forRange(b, {span.range.begin, max(span.range.end, span.range.begin + 1)}, step,
           [&](const Int &begin) { body(span.part(begin, step)); });
}

SmallVector<NodeId> nodesUnder(const Body &body, ArrayRef<NodeId> roots) {
  SmallVector<bool> isNeeded(body.nodes.size());
  for (NodeId root : roots)
    isNeeded[root] = true;
  SmallVector<NodeId> ids;
  for (NodeId id = body.nodes.size(); id-- > 0;) {
    if (!isNeeded[id] || body.nodes[id].as<ReduceNode>())
      continue;
    ids.push_back(id);
    for (NodeId operand : body.nodes[id].operands)
      isNeeded[operand] = true;
  }
  return ids;
}

bool isScattered(const Body &body, const Index &index, ArrayRef<Axis> axes) {
  Access access = classify(body, index, axes, kLanes);
  return access.isPiecewise || access.pattern == Access::Pattern::Scattered;
}

std::optional<int64_t> repeatsAlong(const Body &body, const Index &index, const AxisList &steps,
                                    int64_t stride) {
  SmallVector<Digit, 2> digits = digitsOf(body, index, steps);
  if (digits.empty() || digits.size() > 2 || digits.back().stride != stride)
    return std::nullopt;
  if (digits.size() == 1)
    return 1;
  const Digit &lowest = digits.front();
  return lowest.stride == 0 && lowest.extent.isConstant() ? std::optional(lowest.extent.constant())
                                                          : std::nullopt;
}

double cyclesOf(const Body &body, const Node &node, ArrayRef<Axis> axes) {
  if (!(node.axes & setOf(axes)))
    return 0;
  if (const auto *load = node.as<LoadNode>())
    return accessCycles(body, load->index, axes);
  const auto *index = node.as<IndexNode>();
  if (index && digitsOf(body, index->index, axes).size() > 1)
    return kGatherCycles / 2;
  return arithmeticCost(body, node, kLanes) * kCyclesPerInstruction;
}

Runs Runs::of(const Body &body, ArrayRef<NodeId> roots, ArrayRef<unsigned> stores,
              const AxisList &loop) {
  SmallVector<NodeId> nodes = nodesUnder(body, roots);
  Runs best{{}, loop.empty() ? kLanes : std::numeric_limits<double>::infinity()};
  for (ArrayRef<Axis> axes = loop; !axes.empty(); axes = axes.drop_front()) {
    double perVector = 1;
    double perRun = kRunStartCycles;
    for (NodeId id : nodes) {
      perVector += cyclesOf(body, body.nodes[id], axes);
      perRun += (body.nodes[id].axes & setOf(loop) & ~setOf(axes)) ? 1 : 0;
    }
    for (unsigned store : stores)
      perVector += accessCycles(body, body.stores[store].index, axes);
    double length = std::max(1.0, estimate(body.extentOf(axes)));
    double cycles = (perRun + std::ceil(length / kLanes) * perVector) * kLanes / length;
    if (cycles < best.cycles)
      best = {AxisList(axes), cycles};
  }
  return best;
}

void prefetchMatrices(Emitter &e, ArrayRef<NodeId> roots, ArrayRef<unsigned> stores,
                      const Loop &across, const Loop &along) {
  if (!e.options.isLarge || across.axes.empty() || along.axes.empty())
    return;
  auto isMatrix = [&](const Index &index) {
    return index.nodes.empty() && index.strideOf(across.axes.back()) != 0 &&
           index.strideOf(along.axes.back()) == 1;
  };
  for (NodeId id : nodesUnder(e.body, roots))
    if (const auto *load = e.body.nodes[id].as<LoadNode>(); load && isMatrix(load->index))
      e.addressOfLoad(id, {across, along}).prefetch(1);
  Emitter::Scope scope(e);
  e.enter(across.axes, across.counter);
  e.enter(along.axes, along.counter);
  for (unsigned store : stores)
    if (isMatrix(e.body.stores[store].index))
      e.addressOfStore(store).prefetch(1);
}

Values forRunVectors(Emitter &e, const Span &span, const Runs &runs, ValueRange carried,
                     llvm::function_ref<Values(Int, ValueRange)> body, int64_t lanes) {
  Emitter::Scope scope(e);
  e.b.lanes = lanes;
  if (span.axes.empty())
    return body(0, carried);
  e.setLaneAxes(runs.axes);
  Size length = e.body.extentOf(runs.axes);
  bool isAligned = span.granule % lanes == 0;
  auto inRun = [&](const Range &range, const Int &shift, ValueRange before) {
    auto at = [&](const Int &counter, std::optional<Int> count, ValueRange values) {
      Emitter::Scope vector(e);
      e.enterVector(counter, count);
      return body(counter + shift, values);
    };
    auto whole = [&](const Int &counter, ValueRange values) { return at(counter, {}, values); };
    if (isAligned && length.exactDiv(lanes))
      return forRange(e.b, range, lanes, before, whole);
    Int rest = (range.end - range.begin) % lanes;
    Values values = length.isConstant() && length.constant() < lanes
                        ? Values(before)
                        : forRange(e.b, {range.begin, range.end - rest}, lanes, before, whole);
    bool isKnown = isAligned && length.isConstant() && runs.axes == span.axes;
    return ifPositive(e.b, rest, values, [&] {
      return at(range.end - rest, isKnown ? length.constant() % lanes : rest, values);
    });
  };
  if (runs.axes == span.axes)
    return inRun(span.range, 0 - span.range.begin, carried);

  AxisList across(ArrayRef(span.axes).drop_back(runs.axes.size()));
  Int size = e.size(length);
  Range numbers{span.range.begin / size, ceilDiv(span.range.end, size)};
  return forRange(e.b, numbers, 1, carried, [&](const Int &number, ValueRange before) {
    Emitter::Scope run(e);
    e.enter(across, number);
    Range within{span.range.begin - number * size, span.range.end - number * size};
    return inRun({max(within.begin, 0), min(within.end, size)}, 0 - within.begin, before);
  });
}

void forRunVectors(Emitter &e, const Span &span, const Runs &runs,
                   llvm::function_ref<void(Int)> body, int64_t lanes) {
  auto carryingNothing = [&](const Int &position, ValueRange) {
    body(position);
    return Values();
  };
  forRunVectors(e, span, runs, ValueRange(), carryingNothing, lanes);
}

} // namespace opweld::codegen::cpu
