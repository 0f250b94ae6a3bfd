// Window: a map with a short reduction inside, such as a depthwise convolution or pooling. A task
// is a box of results. It packs the pixels and weights under them (`window/`), and then goes
// over the taps once for each register tile. Every lane is a result of its own, so it adds in plain
// order.

#include "codegen/common/Accumulator.h"
#include "codegen/common/Elementwise.h"
#include "codegen/cpu/cost/Instructions.h"
#include "codegen/cpu/product/Operands.h"
#include "codegen/cpu/schedules/Schedules.h"
#include "codegen/cpu/vectors/Shuffles.h"
#include "codegen/cpu/window/Packer.h"
#include "codegen/cpu/window/Sliding.h"
#include "ir/SumOrder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// The rows of a tile on the nominal machine, and on any.
constexpr int64_t kNominalRows = 7;
constexpr int64_t kMaxRows = 14;
constexpr int64_t kNominalRegisters = 16;
/// The packed image of the smallest task.
constexpr int64_t kMaxImageElements = 64 << 10;

class Window {
public:
  Window(Emitter &e, const WindowPlan &plan);
  void emitTasks();

private:
  void emitTask(ValueRange blocks);
  void listTaps(ArrayRef<Axis> axes, const Int &number, const Int &offset);
  void forTiles(size_t number, const Pointer &pixels, const Pointer &factors, const Int &vector);
  void useRow(const Pointer &totals, const Int &vector);
  void reduceTile(int64_t rows, const Pointer &pixels, const Pointer &factors);
  void reduceLanes(int64_t rows, const Pointer &pixels, const Pointer &factors, const Pointer &to);
  void reduceInPlace(const Int &first, const Pointer &factors);
  Values addTaps(ArrayRef<Axis> axes, const Int &tap, ArrayRef<Int> starts, const Pointer &factors,
                 ValueRange before);
  Value loadFactor(const Pointer &factors, const Int &tap);
  void reduceStreamed(const Int &first, const Int &count);
  Values reduceBlock(int64_t rows, const Range &range, const Pointer &pixels,
                     const Pointer &factors);
  Value loadPixels(const Pointer &from);
  Value accumulate(Value partial, Value pixels, Value weights);
  Value add(Value x, Value y) { return emitMap(e.b, MapKind::Add, {x, y}, element, element); }
  Value empty() {
    return plan.weights ? emitConstant(e.b, e.b.getZeroAttr(element), e.b.lanes)
                        : accumulator.emptyPartial(kLanes);
  }

  Emitter &e;
  const WindowPlan &plan;
  Type element = e.body.nodes[plan.reduction].type;
  Accumulator accumulator{e.b, e.body.nodes[plan.reduction]};
  Type packedType = plan.weights ? registerType(element) : accumulator.partialType();
  /// A tile past the edge of a task reads on in the packed image, and nothing reads its results.
  WindowPacker packed{e, plan, packedType};
  /// With room for a vector that is moved back before the first.
  Pointer results;
  /// For each tap, its place in the packed image, in bytes.
  Pointer taps;
  /// The iterations of the current task, and how many tiles they make along their loop.
  SmallVector<Interval, 4> box;
  Int tiles;
  /// The first iteration of the filters' loop in the current tile.
  Int firstFilter;
};

Window::Window(Emitter &e, const WindowPlan &plan)
    : e(e), plan(plan),
      results(e.scratch((plan.maxRows * plan.filters + 1) * kLanes, packedType) + kLanes),
      taps(e.scratch(plan.depth, e.b.getI64Type())) {
  e.avoidsMaskedStores = true;
  listTaps(e.schedule.depth, 0, 0);
}

void Window::listTaps(ArrayRef<Axis> axes, const Int &number, const Int &offset) {
  if (axes.empty())
    return (taps + number).store((offset * results.elementBytes()).get(e.b));
  const auto *along = llvm::find_if(
      plan.packedAxes, [&](const PackedAxis &axis) { return axis.tap == axes.front(); });
  Int count = e.extent(axes.front());
  forRange(e.b, {0, count}, 1, [&](const Int &tap) {
    Int place = along == plan.packedAxes.end() ? 0 : tap * (along->dilation * along->stride);
    if (along == &plan.packedAxes.back())
      place = place / plan.phases + place % plan.phases * plan.phaseStride;
    listTaps(axes.drop_front(), number * count + tap, offset + place);
  });
}

Value Window::loadPixels(const Pointer &from) {
  if (plan.filterLoop)
    return from.loadVector();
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
  return multiplyAdd(e.b, element, pixels, weights, partial);
}

Value Window::loadFactor(const Pointer &factors, const Int &tap) {
  if (plan.weightLanes == kLanes)
    return (factors + tap * kLanes).loadVector();
  if (plan.weightLanes == 1)
    return splat(e.b, (factors + tap).load());
  return plan.weights ? e.vector(*plan.weights) : Value();
}

Values Window::reduceBlock(int64_t rows, const Range &range, const Pointer &pixels,
                           const Pointer &factors) {
  int64_t rowStride = plan.loops[plan.tileLoop].imageStride;
  int64_t filterStride = plan.filterLoop ? plan.loops[*plan.filterLoop].weightStride : 0;
  Values zeros(rows * plan.filters, empty());
  return forRange(e.b, range, 1, zeros, [&](const Int &tap, ValueRange before) {
    Pointer first = (pixels.as(e.b.getI8Type()) + Int(e.b, (taps + tap).load())).as(packedType);
    Emitter::Scope scope(e);
    Values weights;
    for (int64_t filter = 0; filter < plan.filters; ++filter)
      weights.push_back(loadFactor(factors + filter * filterStride, tap));
    Values after;
    for (int64_t row = 0; row < rows; ++row) {
      Value line = loadPixels(first + row * rowStride);
      for (Value factor : weights)
        after.push_back(accumulate(before[after.size()], line, factor));
    }
    return after;
  });
}

/// Leaves the results in `results`, as [row, filter].
void Window::reduceTile(int64_t rows, const Pointer &pixels, const Pointer &factors) {
  if (!plan.filterLoop)
    return reduceLanes(rows, pixels, factors, results);
  int64_t lanes = std::min(kLanes, e.b.set->registerBytes / wordBytes(element));
  forRange(e.b, {0, kLanes}, lanes, [&](const Int &lane) {
    Emitter::Scope scope(e);
    e.b.lanes = lanes;
    reduceLanes(rows, pixels + lane, factors, results + lane);
  });
}

void Window::reduceLanes(int64_t rows, const Pointer &pixels, const Pointer &factors,
                         const Pointer &to) {
  int64_t count = rows * plan.filters;
  auto keep = [&](ValueRange partials) {
    for (int64_t k = 0; k < count; ++k)
      (to + k * kLanes).store(partials[k]);
  };
  if (!plan.weights || plan.depth <= kProductsPerBlock)
    return keep(reduceBlock(rows, {0, plan.depth}, pixels, factors));
  keep(Values(count, empty()));
  forRange(e.b, {0, plan.depth}, kProductsPerBlock, [&](const Int &tap) {
    Values sums =
        reduceBlock(rows, {tap, min(tap + kProductsPerBlock, plan.depth)}, pixels, factors);
    for (int64_t k = 0; k < count; ++k)
      sums[k] = add((to + k * kLanes).loadVector(), sums[k]);
    keep(sums);
  });
}

/// Goes over the taps of `axes`, for the vectors at `starts`. `tap` counts those of the other axes.
Values Window::addTaps(ArrayRef<Axis> axes, const Int &tap, ArrayRef<Int> starts,
                       const Pointer &factors, ValueRange before) {
  if (!axes.empty()) {
    Int count = e.extent(axes.front());
    return forRange(e.b, {0, count}, 1, before, [&](const Int &step, ValueRange partials) {
      Emitter::Scope scope(e);
      e.enter({axes.front()}, step);
      return addTaps(axes.drop_front(), tap * count + step, starts, factors, partials);
    });
  }
  auto guards = llvm::filter_to_vector(nodesUnder(e.body, plan.image), [&](NodeId id) {
    const auto *test = e.body.nodes[id].as<IndexNode>();
    return test && test->part == IndexNode::Part::InRange &&
           !(e.body.nodes[id].axes & setOf(e.schedule.inner));
  });
  Value yes = emitConstant(e.b, e.b.getBoolAttr(true));
  Value holds = yes;
  for (NodeId id : guards)
    holds = arith::AndIOp::create(e.b, holds, e.value(id));
  Int isInside =
      guards.empty() ? 1 : Int(e.b, arith::ExtUIOp::create(e.b, e.b.getI64Type(), holds));
  auto addTap = [&](ValueRange partials, ArrayRef<NodeId> known) {
    Values after;
    for (int64_t row = 0; row < std::ssize(starts); ++row) {
      Emitter::Scope scope(e);
      for (NodeId id : known)
        e.define(id, yes);
      e.enterVector(starts[row], std::nullopt);
      Value factor = loadFactor(factors + row * plan.loops.back().weightStride, tap);
      after.push_back(accumulate(partials[row], emitPixels(e, plan), factor));
    }
    return after;
  };
  Values inside = ifPositive(e.b, isInside, before, [&] { return addTap(before, guards); });
  return ifPositive(e.b, 1 - isInside, inside, [&] { return addTap(inside, {}); });
}

/// As `reduceTile`, for the tile from the iteration `first` on.
void Window::reduceInPlace(const Int &first, const Pointer &factors) {
  SmallVector<Int> starts;
  for (int64_t row = 0; row < plan.maxRows; ++row)
    starts.push_back(startOfWholeVector(e, plan, first + row));
  Values partials = addTaps(e.schedule.depth, 0, starts, factors, Values(plan.maxRows, empty()));
  // Rows past the end lie on the last vector and have stale weights, so they are stored first.
  for (auto [start, partial] : llvm::reverse(llvm::zip_equal(starts, partials)))
    (results + (start - first * kLanes)).store(partial);
}

/// The same for `count` vectors from the iteration `first` on.
void Window::reduceStreamed(const Int &first, const Int &count) {
  forRange(e.b, {0, count}, 1, [&](const Int &row) { (results + row * kLanes).store(empty()); });
  forRange(e.b, {0, plan.depth}, 1, [&](const Int &tap) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.depth, tap);
    forRange(e.b, {0, count}, 1, [&](const Int &row) {
      atLanes(e, plan, first + row, [&] {
        Pointer place = results + row * kLanes;
        place.store(
            accumulate(place.loadVector(), emitPixels(e, plan), loadFactor(packed.weights, tap)));
      });
    });
  });
}

/// Runs the consumers on each filter's vector. `vector` is the iteration of the last loop.
void Window::useRow(const Pointer &totals, const Int &vector) {
  auto use = [&](const Int &filter) {
    atLanes(e, plan, vector, [&] {
      Value total = (totals + filter * kLanes).loadVector();
      // A block that underflows to -0 still gives +0.
      e.define(plan.reduction, plan.weights ? add(empty(), total) : accumulator.finish(total));
      e.store(e.body.storesOver(e.body.nodes[plan.reduction].axes));
    });
  };
  if (!plan.filterLoop)
    return use(0);
  forRange(e.b, {0, plan.filters}, 1, [&](const Int &filter) {
    Emitter::Scope scope(e);
    e.enter(plan.loops[*plan.filterLoop].axes, firstFilter + filter);
    use(filter);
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
  bool hasFilters = number == plan.filterLoop;
  int64_t step = hasFilters ? plan.filters : 1;
  forRange(e.b, {0, isTile ? tiles : interval.count}, step, [&](const Int &piece) {
    Emitter::Scope scope(e);
    Int at = piece * rows;
    Pointer ownPixels = pixels + at * loop.imageStride;
    Pointer ownFactors = factors + at * loop.weightStride;
    if (hasFilters)
      firstFilter = interval.begin + at;
    if (!isTile)
      return forTiles(number + 1, ownPixels, ownFactors, hasFilters ? vector : enter(at));

    std::function<void(int64_t)> reduceUpTo = [&](int64_t most) {
      auto reduce = [&] { reduceTile(most, ownPixels, ownFactors); };
      ifPositive(e.b, most == plan.minRows ? 1 : rows - (most - 1), reduce,
                 [&] { reduceUpTo(most - 1); });
    };
    Int count = loop.iterations().exactDiv(plan.rows) ? rows : min(interval.count - at, rows);
    if (plan.reading == WindowPlan::Reading::Streamed)
      reduceStreamed(interval.begin + at, count);
    else if (plan.reading == WindowPlan::Reading::InPlace)
      reduceInPlace(interval.begin + at, ownFactors);
    else
      reduceUpTo(plan.maxRows);
    forRange(e.b, {0, count}, 1, [&](const Int &row) {
      useRow(results + row * plan.filters * kLanes, enter(at + row));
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
  packed.pack(box);
  forTiles(0, packed.image, packed.weights, 0);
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
    double rows = estimate(plan.rows * plan.filters);
    double tap = kTap * std::max(rows + 1, kRowsToHideLatency) / rows;
    if (plan.needsShuffles())
      tap += kShuffle * estimate(plan.laneOffset(kLanes - 1) / kLanes + 1);

    SmallVector<NodeId> consumers =
        nodesUnder(body, body.valuesOf(body.storesOver(body.nodes[plan.reduction].axes)));
    if (std::optional<SlidingPlan> sliding = SlidingPlan::of(body, plan, kNominalRegisters))
      return vectors * (estimate(plan.depth) + costOfNodes(body, consumers, schedule.inner)) +
             estimate(sliding->tasks * body.extentOf(sliding->lines)) * kLoopStep *
                 estimate(std::ssize(sliding->pixels));
    double perVector =
        tap * estimate(plan.depth) + kLoopStep + costOfNodes(body, consumers, schedule.inner);

    if (plan.reading != WindowPlan::Reading::Packed) {
      double pixel = kTap + costOfNodes(body, nodesUnder(body, plan.image), schedule.inner);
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
    // One vector is left for the weights, and without memory operands one for the pixels.
    bool loadsPixels = !e.b.set->hasMemoryOperands;
    int64_t rows = std::min(kMaxRows, e.b.set->registers / registers - 1 - loadsPixels);
    WindowPlan plan = llvm::cantFail(WindowPlan::of(e.body, rows));
    // A tile over several filters takes one register of lanes at a time, and so has more rows.
    if (plan.filterLoop && loadsPixels)
      plan = llvm::cantFail(WindowPlan::of(e.body, kMaxRows));
    if (std::optional<SlidingPlan> sliding = SlidingPlan::of(e.body, plan, e.b.set->registers)) {
      emitSliding(e, plan, *sliding);
      return sliding->tasks;
    }
    Window(e, plan).emitTasks();
    return plan.tasks();
  }
};

} // namespace

constexpr const CpuScheduler &kWindowProduct = WindowScheduler(BodyKind::Contraction);
constexpr const CpuScheduler &kWindowReduction = WindowScheduler(BodyKind::Rows);

} // namespace opweld::codegen::cpu
