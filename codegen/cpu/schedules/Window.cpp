// Window: a map with a short reduction inside, such as a depthwise convolution or pooling. A task
// is a box of results. It packs the pixels and weights under them (WindowPlan.h), and then goes
// over the taps once for each register tile. Every lane is a result of its own, so it adds in plain
// order.

#include "codegen/common/Accumulator.h"
#include "codegen/common/Elementwise.h"
#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/Instructions.h"
#include "codegen/cpu/Shuffles.h"
#include "codegen/cpu/TileTranspose.h"
#include "codegen/cpu/WindowPlan.h"
#include "codegen/cpu/product/Operands.h"
#include "codegen/cpu/schedules/Schedules.h"
#include "ir/SumOrder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// The rows of a tile on the nominal machine, and on any.
constexpr int64_t kNominalRows = 7;
constexpr int64_t kMaxRows = 14;
/// The packed image of the smallest task.
constexpr int64_t kMaxImageElements = 64 << 10;

/// `count` points of a loop from `begin` on, and a bound on `count`.
struct Interval {
  Int begin, count;
  int64_t maxCount = 0;
};

/// Runs `body` with the first `count` lanes at `counter`, or if that is more, with `step` of them.
/// `rest` is what a smaller count is known to be.
void atVector(Emitter &e, const Int &counter, const Int &count, int64_t step,
              const std::optional<Int> &rest, llvm::function_ref<void()> body) {
  auto with = [&](const Int &lanes) {
    Emitter::Scope scope(e);
    e.enterVector(counter, lanes.is(kLanes) ? std::nullopt : std::optional(lanes));
    body();
  };
  if (rest && rest->is(0))
    return with(step);
  ifPositive(e.b, count - (step - 1), [&] { with(step); }, [&] { with(rest.value_or(count)); });
}

/// `body` gets the distance from the start of `interval`.
void forVectorsOf(Emitter &e, const Interval &interval, llvm::function_ref<void(Int)> body) {
  auto at = [&](const Int &distance, const std::optional<Int> &count) {
    Emitter::Scope scope(e);
    e.enterVector(interval.begin + distance, count);
    body(distance);
  };
  Int rest = interval.count % kLanes;
  Int whole = interval.count - rest;
  if (interval.maxCount >= kLanes)
    forRange(e.b, {0, whole}, kLanes, [&](const Int &distance) { at(distance, std::nullopt); });
  ifPositive(e.b, rest, [&] { at(whole, rest); });
}

/// LLVM repeats a comparison in each block that uses it, even in an inner loop. Behind a fence, all
/// that is left to repeat is a test of the sign, which masked loads do by themselves.
Value keptInRegisters(VectorBuilder &b, Value mask) {
  Lanes words(b, arith::ExtSIOp::create(b, b.vectorOf(b.getI32Type()), mask));
  Value floats = words.asFloat().value();
  return (words
              .with(LLVM::CallIntrinsicOp::create(b, floats.getType(),
                                                  b.getStringAttr("llvm.arithmetic.fence"), floats)
                        .getResult(0))
              .bits() < 0)
      .value();
}

class Window {
public:
  Window(Emitter &e, const WindowPlan &plan);
  void emitTasks();

private:
  void emitTask(ValueRange blocks);
  void listTaps(ArrayRef<Axis> axes, const Int &number, const Int &offset);
  Interval intervalOf(const PackedAxis &packed) const;
  void packImage();
  SmallVector<NodeId> guardsAlong(Axis axis) const;
  void splitByGuards(Axis axis, const Int &first, const Int &last, llvm::function_ref<void()> body);
  void packVector(const Pointer &to);
  void prefetchNextTask();
  void packLines(ArrayRef<PackedAxis> axes, ArrayRef<Interval> intervals, const Pointer &to,
                 llvm::function_ref<void(Pointer)> packLine);
  void packWeights(size_t number, const Pointer &to);
  void packLaneWeights(const Int &iteration, const Pointer &to);
  void atLanes(const Int &iteration, llvm::function_ref<void()> body);
  void forTiles(size_t number, const Pointer &pixels, const Pointer &factors, const Int &vector);
  void reduceTile(int64_t rows, const Pointer &pixels, const Pointer &factors);
  void reduceInPlace(const Int &first, const Int &count);
  Values reduceBlock(int64_t rows, const Range &range, const Pointer &pixels,
                     const Pointer &factors);
  Value loadPixels(const Pointer &from);
  Value accumulate(Value partial, Value pixels, Value weights);
  Value add(Value x, Value y) { return emitMap(e.b, MapKind::Add, {x, y}, element, element); }
  Value pixelsOf(Emitter &reader) {
    return plan.weights ? reader.vector(plan.image) : accumulator.lift(reader.vector(plan.image));
  }
  Value empty() {
    return plan.weights ? emitConstant(e.b, e.b.getZeroAttr(element), kLanes)
                        : accumulator.emptyPartial(kLanes);
  }

  Emitter &e;
  const WindowPlan &plan;
  Type element = e.body.nodes[plan.reduction].type;
  Accumulator accumulator{e.b, e.body.nodes[plan.reduction]};
  Type packedType = plan.weights ? registerType(element) : accumulator.partialType();
  Stage packedStage{.body = plan.packedBody};
  Emitter packer{e.function, packedStage, e.options};
  /// A tile past the edge of a task reads on in `image`, and nothing reads its results.
  Pointer image, weights, square, results;
  /// For each tap, its place in `image`.
  Pointer taps;
  /// The iterations of the current task, and how many tiles they make along their loop.
  SmallVector<Interval, 4> box;
  Int tiles;
};

Window::Window(Emitter &e, const WindowPlan &plan)
    : e(e), plan(plan),
      image(e.scratch(plan.imageElements + plan.laneOffset(kLanes - 1) + kLanes, packedType)),
      weights(e.scratch(plan.weightElements, packedType)),
      square(e.scratch(kLanes * kLanes, packedType)),
      results(e.scratch(plan.maxRows * kLanes, packedType)),
      taps(e.scratch(plan.depth, e.b.getI64Type())) {
  e.avoidsMaskedStores = true;
  packer.setLaneAxes({plan.packedAxes.back().axis});
  listTaps(e.schedule.depth, 0, 0);
}

void Window::listTaps(ArrayRef<Axis> axes, const Int &number, const Int &offset) {
  if (axes.empty())
    return (taps + number).store((offset * image.elementBytes()).get(e.b));
  const auto *packed = llvm::find_if(
      plan.packedAxes, [&](const PackedAxis &axis) { return axis.tap == axes.front(); });
  Int count = e.extent(axes.front());
  forRange(e.b, {0, count}, 1, [&](const Int &tap) {
    Int place = packed == plan.packedAxes.end() ? 0 : tap * (packed->dilation * packed->stride);
    if (packed == &plan.packedAxes.back())
      place = place / plan.phases + place % plan.phases * plan.phaseStride;
    listTaps(axes.drop_front(), number * count + tap, offset + place);
  });
}

Interval Window::intervalOf(const PackedAxis &packed) const {
  if (!packed.loop)
    return {0, packed.reach, packed.reach};
  const WindowLoop &loop = plan.loops[*packed.loop];
  const Interval &iterations = box[*packed.loop];
  Interval interval{iterations.begin * packed.scale,
                    (iterations.count - 1) * packed.scale + packed.reach,
                    (loop.maxLength - 1) * packed.scale + packed.reach};
  if (!loop.extent.exactDiv(loop.step))
    interval.count =
        min(interval.count, e.size(plan.packedBody.extents[packed.axis]) - interval.begin);
  return interval;
}

SmallVector<NodeId> Window::guardsAlong(Axis axis) const {
  return llvm::filter_to_vector(nodesUnder(plan.packedBody, plan.image), [&](NodeId id) {
    const Node &node = plan.packedBody.nodes[id];
    const auto *test = node.as<IndexNode>();
    return test && test->part == IndexNode::Part::InRange && test->index.nodes.empty() &&
           node.axes == setOf(axis);
  });
}

/// Emits `body` apart for where the guards along `axis` all hold from `first` to `last`, and for
/// where they do not. Knowing their values, it needs no masks inside the image, and no loads
/// outside.
void Window::splitByGuards(Axis axis, const Int &first, const Int &last,
                           llvm::function_ref<void()> body) {
  SmallVector<NodeId> tests = guardsAlong(axis);
  if (tests.empty())
    return body();
  Value holds = emitConstant(e.b, e.b.getBoolAttr(true));
  for (const Int &end : {first, last}) {
    Emitter::Scope scope(packer);
    packer.enter({axis}, end);
    for (NodeId id : tests)
      holds = arith::AndIOp::create(e.b, holds, packer.value(id));
  }
  auto knowing = [&](bool value) {
    Emitter::Scope scope(packer);
    bool isAlongLanes = axis == plan.packedAxes.back().axis;
    for (NodeId id : tests)
      if (value || (tests.size() == 1 && !isAlongLanes))
        packer.define(id, emitConstant(e.b, e.b.getBoolAttr(value)));
      else if (isAlongLanes && !e.b.set->hasCheapMasks)
        packer.define(id, keptInRegisters(e.b, packer.vector(id)));
    body();
  };
  ifPositive(
      e.b, Int(e.b, arith::ExtUIOp::create(e.b, e.b.getI64Type(), holds)), [&] { knowing(true); },
      [&] { knowing(false); });
}

void Window::packImage() {
  auto intervals =
      llvm::map_to_vector(plan.packedAxes, [&](const auto &axis) { return intervalOf(axis); });
  const Interval &line = intervals.back();
  Axis lanes = plan.packedAxes.back().axis;
  ArrayRef<PackedAxis> others = ArrayRef(plan.packedAxes).drop_back();
  if (line.maxCount > kLanes && guardsAlong(lanes).empty())
    return packLines(others, intervals, image, [&](const Pointer &to) {
      forVectorsOf(packer, line, [&](const Int &at) { packVector(to + at / plan.phases); });
    });
  // Going down the lines, each vector's masks are computed once.
  forVectorsOf(packer, line, [&](const Int &at) {
    splitByGuards(lanes, line.begin + at, line.begin + min(at + kLanes, line.count) - 1, [&] {
      packLines(others, intervals, image + at / plan.phases,
                [&](const Pointer &to) { packVector(to); });
    });
  });
}

void Window::packLines(ArrayRef<PackedAxis> axes, ArrayRef<Interval> intervals, const Pointer &to,
                       llvm::function_ref<void(Pointer)> packLine) {
  if (axes.empty())
    return packLine(to);
  forRange(e.b, {0, intervals.front().count}, 1, [&](const Int &at) {
    Emitter::Scope scope(packer);
    Int coordinate = intervals.front().begin + at;
    packer.enter({axes.front().axis}, coordinate);
    auto inner = [&] {
      packLines(axes.drop_front(), intervals.drop_front(), to + at * axes.front().stride, packLine);
    };
    // Each split doubles the code under it, so only the last two loops have one.
    if (axes.size() > 2)
      return inner();
    splitByGuards(axes.front().axis, coordinate, coordinate, inner);
  });
}

/// A task reads only a few channels of each pixel, which the hardware does not see as a stream.
void Window::prefetchNextTask() {
  const PackedAxis &lanes = plan.packedAxes.back();
  if (!e.options.isLarge || !lanes.loop || !guardsAlong(lanes.axis).empty() || plan.phases > 1 ||
      plan.loops[*lanes.loop].blocks() == 1)
    return;
  for (NodeId id : nodesUnder(plan.packedBody, plan.image))
    if (const auto *load = plan.packedBody.nodes[id].as<LoadNode>();
        load && packer.accessOf(load->index).pattern == Access::Pattern::Contiguous) {
      Pointer now = packer.addressOfLoad(id);
      (now +
       max(e.size(plan.loops[*lanes.loop].length * lanes.scale), kCacheLine / now.elementBytes()))
          .prefetchVector();
    }
}

void Window::packVector(const Pointer &to) {
  prefetchNextTask();
  Value pixels = pixelsOf(packer);
  for (int64_t phase = 0; phase < plan.phases; ++phase)
    (to + phase * plan.phaseStride)
        .store(shuffle(e.b, pixels, pixels, kLanes / plan.phases,
                       [&](int64_t lane) { return lane * plan.phases + phase; }));
}

void Window::atLanes(const Int &iteration, llvm::function_ref<void()> body) {
  const WindowLoop &loop = plan.loops.back();
  std::optional<Int> rest;
  if (loop.extent.isConstant() || loop.extent.exactDiv(loop.step))
    rest = loop.extent.constant() % loop.step;
  Int counter = iteration * loop.step;
  atVector(e, counter, e.size(loop.extent) - counter, loop.step, rest, body);
}

void Window::packLaneWeights(const Int &iteration, const Pointer &to) {
  const WindowLoop &loop = plan.loops.back();
  const AxisList &depth = e.schedule.depth;
  if (!gathersAlong(e.body, *plan.weights, loop.axes) || gathersAlong(e.body, *plan.weights, depth))
    return forRange(e.b, {0, plan.depth}, 1, [&](const Int &tap) {
      Emitter::Scope scope(e);
      e.enter(depth, tap);
      atLanes(iteration, [&] { (to + tap * kLanes).store(e.vector(*plan.weights)); });
    });
  Int first = iteration * loop.step;
  Int count =
      loop.extent.exactDiv(loop.step) ? loop.step : min(e.size(loop.extent) - first, loop.step);
  e.setLaneAxes(depth);
  forRange(e.b, {0, plan.depth}, kLanes, [&](const Int &tap) {
    atVector(e, tap, plan.depth - tap, kLanes, plan.depth % kLanes, [&] {
      forRange(e.b, {0, count}, 1, [&](const Int &lane) {
        Emitter::Scope scope(e);
        e.enter(loop.axes, first + lane);
        (square + lane * kLanes).store(e.vector(*plan.weights));
      });
    });
    auto ofLane = [&](const Int &lane) { return square + lane * kLanes; };
    auto ofTap = [&](const Int &next) { return to + (tap + next) * kLanes; };
    emitTransposition(e, {{kLanes, ofLane, kLanes}, {kLanes, ofTap, kLanes}});
  });
}

void Window::packWeights(size_t number, const Pointer &to) {
  Emitter::Scope scope(e);
  if (number == plan.loops.size() && plan.weightLanes == kLanes)
    return packLaneWeights(0, to);
  if (number == plan.loops.size()) {
    e.setLaneAxes(e.schedule.depth);
    return forVectorsOf(e, {0, plan.depth, plan.depth},
                        [&](const Int &tap) { (to + tap).store(e.vector(*plan.weights)); });
  }
  const WindowLoop &loop = plan.loops[number];
  if (loop.weightStride == 0)
    return packWeights(number + 1, to);
  forRange(e.b, {0, box[number].count}, 1, [&](const Int &at) {
    if (&loop == &plan.loops.back())
      return packLaneWeights(box[number].begin + at, to + at * loop.weightStride);
    e.enter(loop.axes, box[number].begin + at);
    packWeights(number + 1, to + at * loop.weightStride);
  });
}

Value Window::loadPixels(const Pointer &from) {
  int64_t last = plan.laneOffset(kLanes - 1);
  if (last == 0)
    return splat(e.b, from.load());
  Values vectors;
  for (int64_t first = 0; first <= last; first += kLanes)
    vectors.push_back((from + first).loadVector());
  return pickLanes(e.b, vectors, [&](int64_t lane) { return plan.laneOffset(lane); });
}

Value Window::accumulate(Value partial, Value pixels, Value weights) {
  if (!weights)
    return accumulator.combine(partial, pixels);
  if (isa<FloatType>(element))
    return emitMap(e.b, MapKind::Fma, {pixels, weights, partial}, element, element);
  return add(emitMap(e.b, MapKind::Mul, {pixels, weights}, element, element), partial);
}

Values Window::reduceBlock(int64_t rows, const Range &range, const Pointer &pixels,
                           const Pointer &factors) {
  int64_t rowStride = plan.loops[plan.tileLoop].imageStride;
  return forRange(e.b, range, 1, Values(rows, empty()), [&](const Int &tap, ValueRange before) {
    Pointer first = (pixels.as(e.b.getI8Type()) + Int(e.b, (taps + tap).load())).as(packedType);
    Emitter::Scope scope(e);
    Value factor;
    if (plan.weightLanes == kLanes)
      factor = (factors + tap * kLanes).loadVector();
    else if (plan.weights)
      factor = splat(e.b, plan.weightLanes == 1 ? (factors + tap).load() : e.value(*plan.weights));
    Values after;
    for (int64_t row = 0; row < rows; ++row)
      after.push_back(accumulate(before[row], loadPixels(first + row * rowStride), factor));
    return after;
  });
}

/// Leaves the results in `results`.
void Window::reduceTile(int64_t rows, const Pointer &pixels, const Pointer &factors) {
  auto keep = [&](ValueRange partials) {
    for (int64_t row = 0; row < rows; ++row)
      (results + row * kLanes).store(partials[row]);
  };
  if (!plan.weights || plan.depth <= kProductsPerBlock)
    return keep(reduceBlock(rows, {0, plan.depth}, pixels, factors));
  keep(Values(rows, empty()));
  forRange(e.b, {0, plan.depth}, kProductsPerBlock, [&](const Int &tap) {
    Values sums =
        reduceBlock(rows, {tap, min(tap + kProductsPerBlock, plan.depth)}, pixels, factors);
    for (int64_t row = 0; row < rows; ++row)
      sums[row] = add((results + row * kLanes).loadVector(), sums[row]);
    keep(sums);
  });
}

/// The same for `count` vectors from the iteration `first` on.
void Window::reduceInPlace(const Int &first, const Int &count) {
  forRange(e.b, {0, count}, 1, [&](const Int &row) { (results + row * kLanes).store(empty()); });
  forRange(e.b, {0, plan.depth}, 1, [&](const Int &tap) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.depth, tap);
    forRange(e.b, {0, count}, 1, [&](const Int &row) {
      atLanes(first + row, [&] {
        Pointer place = results + row * kLanes;
        Value factor = plan.weights ? e.vector(*plan.weights) : Value();
        place.store(accumulate(place.loadVector(), pixelsOf(e), factor));
      });
    });
  });
}

/// The loops from `number` on, with that of the tile innermost. `vector` is the iteration of the
/// last loop, once that is entered.
void Window::forTiles(size_t number, const Pointer &pixels, const Pointer &factors,
                      const Int &vector) {
  number += number == plan.tileLoop;
  bool isTile = number == plan.loops.size();
  const WindowLoop &loop = plan.loops[isTile ? plan.tileLoop : number];
  const Interval &interval = box[isTile ? plan.tileLoop : number];
  // Gives the iteration of the last loop.
  auto enter = [&](const Int &at) {
    if (&loop == &plan.loops.back())
      return interval.begin + at;
    e.enter(loop.axes, interval.begin + at);
    return vector;
  };
  Int rows = isTile ? e.size(plan.rows) : 1;
  forRange(e.b, {0, isTile ? tiles : interval.count}, 1, [&](const Int &piece) {
    Emitter::Scope scope(e);
    Int at = piece * rows;
    Pointer ownPixels = pixels + at * loop.imageStride;
    Pointer ownFactors = factors + at * loop.weightStride;
    if (!isTile)
      return forTiles(number + 1, ownPixels, ownFactors, enter(at));

    std::function<void(int64_t)> reduceUpTo = [&](int64_t most) {
      auto reduce = [&] { reduceTile(most, ownPixels, ownFactors); };
      ifPositive(e.b, most == plan.minRows ? 1 : rows - (most - 1), reduce,
                 [&] { reduceUpTo(most - 1); });
    };
    Int count = loop.iterations().exactDiv(plan.rows) ? rows : min(interval.count - at, rows);
    if (plan.readsInPlace)
      reduceInPlace(interval.begin + at, count);
    else
      reduceUpTo(plan.maxRows);
    forRange(e.b, {0, count}, 1, [&](const Int &row) {
      atLanes(enter(at + row), [&] {
        Value total = (results + row * kLanes).loadVector();
        // A block that underflows to -0 still gives +0.
        e.define(plan.reduction, plan.weights ? add(empty(), total) : accumulator.finish(total));
        e.store(e.body.storesOver(e.body.nodes[plan.reduction].axes));
      });
    });
  });
}

void Window::emitTask(ValueRange blocks) {
  box.clear();
  for (auto [number, loop] : llvm::enumerate(plan.loops)) {
    Int block = loop.blocks() == 1 ? 0 : Int(e.b, blocks[number]);
    auto countOf = [&](const Size &length, const Size &whole) {
      Int each = e.size(length);
      return whole.exactDiv(length) ? each : min(e.size(whole) - block * each, each);
    };
    box.push_back(
        {block * e.size(loop.length), countOf(loop.length, loop.iterations()), loop.maxLength});
    if (number == plan.tileLoop)
      tiles = countOf(floorDiv(loop.length, plan.rows), ceilDiv(loop.iterations(), plan.rows));
  }
  if (!plan.readsInPlace)
    packImage();
  if (plan.weightLanes > 0)
    packWeights(0, weights);
  forTiles(0, image, weights, 0);
}

/// A task can be as short as a few divisions, so the numbers of its blocks count up like digits.
void Window::emitTasks() {
  Range tasks = e.taskRange();
  Values first(plan.loops.size());
  Int above = tasks.begin;
  for (auto [loop, block] : llvm::reverse(llvm::zip_equal(plan.loops, first))) {
    block = (above % e.size(loop.blocks())).get(e.b);
    above = above / e.size(loop.blocks());
  }
  forRange(e.b, tasks, 1, first, [&](const Int &, ValueRange blocks) {
    emitTask(blocks);
    Values next(blocks);
    Int carry = 1;
    for (auto [loop, block] : llvm::reverse(llvm::zip_equal(plan.loops, next))) {
      if (loop.blocks() == 1)
        continue;
      Int count = e.size(loop.blocks());
      Int sum = Int(e.b, block) + carry;
      carry = max(sum - count + 1, 0);
      block = (sum - carry * count).get(e.b);
    }
    return next;
  });
}

/// In instructions for each vector along `axes`.
double costOfNodes(const Body &body, ArrayRef<NodeId> ids, ArrayRef<Axis> axes) {
  constexpr double kGather = 3 * kLanes;
  double cost = 0;
  for (NodeId id : ids) {
    const Node &node = body.nodes[id];
    if (const auto *load = node.as<LoadNode>())
      cost += classify(body, load->index, axes, kLanes).pattern == Access::Pattern::Scattered
                  ? kGather
                  : 1;
    else
      cost += node.axes & setOf(axes) ? arithmeticCost(body, node, kLanes) : 0.5;
  }
  return cost;
}

struct WindowScheduler final : CpuScheduler {
  constexpr WindowScheduler(BodyKind kind) : CpuScheduler("window", kind) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    llvm::Expected<WindowPlan> plan = WindowPlan::of(body, kNominalRows);
    if (!plan)
      return plan.takeError();
    if (plan->imageElements > kMaxImageElements)
      return llvm::createStringError("its windows span too much memory");
    Schedule schedule{.inner = plan->loops.back().axes,
                      .depth = body.axesOfReduction(plan->reduction).reduced};
    for (const WindowLoop &loop : ArrayRef(plan->loops).drop_back())
      schedule.outer.append(loop.axes);
    return schedule;
  }

  double ungroupedInstructions(const Body &body, const Schedule &schedule) const override {
    // Each multiply-add has a load of its own, and a tile also loads the weights.
    constexpr double kTap = 1.5;
    constexpr double kShuffle = 1;
    // A shorter tile waits for the latency of its sums.
    constexpr double kRowsToHideLatency = 4;
    constexpr double kLoopStep = 4;
    constexpr double kTask = 100;

    WindowPlan plan = llvm::cantFail(WindowPlan::of(body, kNominalRows));
    double vectors = 1;
    for (const WindowLoop &loop : plan.loops)
      vectors *= estimate(loop.iterations());
    double rows = estimate(plan.rows);
    double tap = kTap * std::max(rows + 1, kRowsToHideLatency) / rows;
    if (plan.needsShuffles())
      tap += kShuffle * estimate(plan.laneOffset(kLanes - 1) / kLanes + 1);

    SmallVector<NodeId> consumers =
        nodesUnder(body, body.valuesOf(body.storesOver(body.nodes[plan.reduction].axes)));
    double perVector =
        tap * estimate(plan.depth) + kLoopStep + costOfNodes(body, consumers, schedule.inner);

    if (plan.readsInPlace) {
      double pixel = kLoopStep + costOfNodes(body, nodesUnder(body, plan.image), schedule.inner);
      return vectors * (perVector + estimate(plan.depth) * pixel);
    }
    double packed = 1;
    for (const PackedAxis &axis : plan.packedAxes) {
      Size length = axis.reach + (axis.loop ? (plan.loops[*axis.loop].length - 1) * axis.scale : 0);
      packed *= estimate(&axis == &plan.packedAxes.back() ? ceilDiv(length, kLanes) : length);
    }
    double perTask =
        kTask + packed * (kLoopStep + costOfNodes(plan.packedBody, nodesUnder(body, plan.image),
                                                  plan.packedAxes.back().axis));
    if (plan.weights)
      perTask +=
          estimate(plan.weightElements) / kLanes *
          (kTransposedVector + costOfNodes(body, nodesUnder(body, *plan.weights), schedule.depth));
    return vectors * perVector + estimate(plan.tasks()) * perTask;
  }

  Size emit(Emitter &e) const override {
    Type element = e.body.nodes[e.body.reductions().front()].type;
    int64_t registers = std::max<int64_t>(1, kLanes * wordBytes(element) / e.b.set->registerBytes);
    // One vector is left for the weights.
    int64_t rows = std::min(kMaxRows, e.b.set->registers / registers - 1);
    WindowPlan plan = llvm::cantFail(WindowPlan::of(e.body, rows));
    Window(e, plan).emitTasks();
    return plan.tasks();
  }
};

} // namespace

constexpr const CpuScheduler &kWindowProduct = WindowScheduler(BodyKind::Contraction);
constexpr const CpuScheduler &kWindowReduction = WindowScheduler(BodyKind::Rows);

} // namespace opweld::codegen::cpu
