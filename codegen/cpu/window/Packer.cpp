#include "codegen/cpu/window/Packer.h"

#include "codegen/common/Accumulator.h"
#include "codegen/common/Elementwise.h"
#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/product/Runs.h"
#include "codegen/cpu/transpose/Transposition.h"
#include "codegen/cpu/vectors/Shuffles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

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
  auto fence = LLVM::CallIntrinsicOp::create(b, b.vectorOf(b.getF32Type()),
                                             b.getStringAttr("llvm.arithmetic.fence"),
                                             words.asFloat().value());
  return (words.with(fence.getResult(0)).bits() < 0).value();
}

} // namespace

void atLanes(Emitter &e, const WindowPlan &plan, const Int &iteration,
             llvm::function_ref<void()> body) {
  const WindowLoop &loop = plan.loops.back();
  std::optional<Int> rest;
  if (loop.extent.isConstant() || loop.extent.exactDiv(loop.step))
    rest = loop.extent.constant() % loop.step;
  Int counter = iteration * loop.step;
  atVector(e, counter, e.size(loop.extent) - counter, loop.step, rest, body);
}

Int startOfWholeVector(Emitter &e, const WindowPlan &plan, const Int &iteration) {
  return min(iteration * kLanes, e.size(plan.loops.back().extent - kLanes));
}

Value emitPixels(Emitter &e, const WindowPlan &plan) {
  Value pixels = e.vector(plan.image);
  return plan.weights ? pixels : Accumulator(e.b, e.body.nodes[plan.reduction]).lift(pixels);
}

WindowPacker::WindowPacker(Emitter &e, const WindowPlan &plan, Type element)
    : image(e.scratch(plan.imageElements + plan.laneOffset(kLanes - 1) + kLanes, element)),
      weights(e.scratch(plan.weightElements, element)), e(e), plan(plan),
      square(e.scratch(kLanes * kLanes, element)) {
  packer.setLaneAxes({plan.packedAxes.back().axis});
}

void WindowPacker::pack(ArrayRef<Interval> iterations) {
  box = iterations;
  if (plan.reading == WindowPlan::Reading::Packed)
    packImage();
  if (plan.weightLanes > 0)
    packWeights(0, weights);
}

Interval WindowPacker::intervalOf(const PackedAxis &packed) const {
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

SmallVector<NodeId> WindowPacker::guardsAlong(Axis axis) const {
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
void WindowPacker::splitByGuards(Axis axis, const Int &first, const Int &last,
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

void WindowPacker::packImage() {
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

void WindowPacker::packLines(ArrayRef<PackedAxis> axes, ArrayRef<Interval> intervals,
                             const Pointer &to, llvm::function_ref<void(Pointer)> packLine) {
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
void WindowPacker::prefetchNextTask() {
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

void WindowPacker::packVector(const Pointer &to) {
  prefetchNextTask();
  Value pixels = emitPixels(packer, plan);
  for (int64_t phase = 0; phase < plan.phases; ++phase)
    (to + phase * plan.phaseStride)
        .store(shuffle(e.b, pixels, pixels, kLanes / plan.phases,
                       [&](int64_t lane) { return lane * plan.phases + phase; }));
}

void WindowPacker::packLaneWeights(const Int &iteration, const Pointer &to) {
  const WindowLoop &loop = plan.loops.back();
  const AxisList &depth = e.schedule.depth;
  bool isMovedBack = plan.reading == WindowPlan::Reading::InPlace;
  Int first = isMovedBack ? startOfWholeVector(e, plan, iteration) : iteration * loop.step;
  Int count = isMovedBack || loop.extent.exactDiv(loop.step)
                  ? loop.step
                  : min(e.size(loop.extent) - first, loop.step);
  if (!gathersAlong(e.body, *plan.weights, loop.axes) || gathersAlong(e.body, *plan.weights, depth))
    return forRange(e.b, {0, plan.depth}, 1, [&](const Int &tap) {
      Emitter::Scope scope(e);
      e.enter(depth, tap);
      atVector(e, first, count, loop.step, std::nullopt,
               [&] { (to + tap * kLanes).store(e.vector(*plan.weights)); });
    });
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

void WindowPacker::packWeights(size_t number, const Pointer &to) {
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

} // namespace opweld::codegen::cpu
