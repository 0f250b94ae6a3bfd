#include "codegen/cpu/VectorLoop.h"

#include "codegen/cpu/Tuning.h"
#include "compiler/ir/kernel/CpuOrder.h"

using namespace mlir;
using namespace opweld::gk;
using opweld::gk::cpu::kLanes;

namespace opweld::codegen::cpu {

Values forVectors(Emitter &e, const Range &range, ValueRange carried,
                  llvm::function_ref<Values(ValueRange)> body) {
  auto at = [&](const Int &counter, std::optional<Int> count, ValueRange values) {
    Emitter::Scope scope(e);
    e.enterVector(counter, count);
    return body(values);
  };
  auto whole = [&](const Int &counter, ValueRange values) {
    return at(counter, std::nullopt, values);
  };
  Size length = e.body.extentOf(e.laneAxes());
  if (length.exactDiv(kLanes))
    return forRange(e.b, range, kLanes, carried, whole);

  Size points = product(e.body.extents);
  bool isSmall = points.isConstant() && points.constant() <= kAlwaysMaskedPoints;
  if (isSmall && e.options.hasAvx512)
    return forRange(e.b, range, kLanes, carried, [&](const Int &counter, ValueRange values) {
      return at(counter, min(range.end - counter, kLanes), values);
    });

  // A rest exists only at the end of the whole loop, so a constant length makes its mask constant.
  Int rest = range.end % kLanes;
  Int endOfWhole = range.end - rest;
  Values values = length.isConstant() && length.constant() < kLanes
                      ? Values(carried)
                      : forRange(e.b, {range.begin, endOfWhole}, kLanes, carried, whole);
  Int count = length.isConstant() ? length.constant() % kLanes : rest;
  return ifPositive(e.b, rest, values, [&] { return at(endOfWhole, count, values); });
}

static bool canShiftVectors(const Emitter &e) {
  Size length = e.body.extentOf(e.schedule.inner);
  bool isPiecewise = false;
  forEachAccess(e.body, setOf(e.schedule.inner),
                [&](const Index &index, Type) { isPiecewise |= e.accessOf(index).isPiecewise; });
  return !isPiecewise && (!length.isConstant() || length.constant() >= kShortestStreamedRow);
}

void forVectors(Emitter &e, const Range &range, ArrayRef<unsigned> stores,
                llvm::function_ref<void()> body) {
  const auto *streamed = llvm::find_if(stores, [&](unsigned store) { return e.mayStream(store); });
  if (streamed == stores.end() || !canShiftVectors(e)) {
    forVectors(e, range, ValueRange(), [&](ValueRange) {
      body();
      return Values();
    });
    return;
  }

  auto at = [&](const Int &counter, std::optional<Int> count) {
    Emitter::Scope scope(e);
    e.enterVector(counter, count);
    body();
  };
  Int head;
  {
    Emitter::Scope scope(e);
    e.enter(e.schedule.inner, range.begin);
    head = min(e.addressOfStore(*streamed).distanceToAlignment(), range.end - range.begin);
  }
  Int tail = (range.end - range.begin - head) % kLanes;
  Range whole{range.begin + head, range.end - tail};
  forRange(e.b, whole, kLanes, [&](const Int &counter) { at(counter, std::nullopt); });
  // One copy of the masked body serves both ends.
  forRange(e.b, {0, 2}, 1, [&](const Int &isTail) {
    Int count = head + isTail * (tail - head);
    ifPositive(e.b, count, {}, [&] {
      at(range.begin + isTail * (whole.end - range.begin), count);
      return Values();
    });
  });
}

Size forStrips(Emitter &e, int64_t width, const AxisList &outer,
               llvm::function_ref<void(Int)> body) {
  Size strips = ceilDiv(e.body.extentOf(e.schedule.inner), width);
  Size tasks = e.body.extentOf(outer) * strips;
  e.forTasks(tasks, [&](const Int &task) {
    auto [point, strip] = e.divide(task, outer, strips);
    e.enter(outer, point);
    if (e.schedule.inner.empty())
      return body(point);
    forVectors(e, Range::piece(strip, width, e.extent(e.schedule.inner)), {}, [&] { body(point); });
  });
  return tasks;
}

SmallVector<NodeId> loadsToPrefetch(const Emitter &e) {
  SmallVector<NodeId> loads;
  for (auto [id, node] : llvm::enumerate(e.body.nodes)) {
    const auto *load = node.as<LoadNode>();
    if (e.options.prefetches && load && node.axes == e.body.allAxes() && node.operands.empty() &&
        e.accessOf(load->index).pattern == Access::Pattern::Contiguous)
      loads.push_back(id);
  }
  return loads;
}

void prefetchAhead(Emitter &e, int64_t bytes) {
  if (e.mask() && e.body.extentOf(e.schedule.inner).estimate() > kLanes)
    return;
  for (NodeId id : loadsToPrefetch(e)) {
    Pointer now = e.addressOfLoad(id);
    (now + bytes / now.elementBytes()).prefetchVector();
  }
}

} // namespace opweld::codegen::cpu
