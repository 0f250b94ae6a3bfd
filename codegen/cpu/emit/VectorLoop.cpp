#include "codegen/cpu/emit/VectorLoop.h"

#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/Tuning.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

int64_t lanesOfMainLoop(const Emitter &e) {
  Size length = e.body.extentOf(e.laneAxes());
  if (!e.options.isLarge || e.body.nodes.size() > kMaxNodesForLongVectors)
    return kLanes;
  for (int64_t lanes = e.maxLanes(); lanes > kLanes; lanes /= 2) {
    bool suits = length.exactDiv(lanes) || length.estimate() >= 4 * lanes;
    e.forEachLaneAccess([&](const Index &index, Type element) {
      suits &= byteWidth(element) <= 4 &&
               classify(e.body, index, e.laneAxes(), lanes).pattern != Access::Pattern::Scattered;
    });
    if (suits)
      return lanes;
  }
  return kLanes;
}

/// Runs `body` for the vector of `lanes` at `counter`, or for its first `count` lanes.
static Values atVector(Emitter &e, int64_t lanes, const Int &counter, std::optional<Int> count,
                       llvm::function_ref<Values()> body) {
  Emitter::Scope scope(e);
  e.b.lanes = lanes;
  e.enterVector(counter, count);
  return body();
}

Values forVectors(Emitter &e, const Range &range, ValueRange carried,
                  llvm::function_ref<Values(ValueRange)> body) {
  if (e.laneAxes().empty()) {
    Emitter::Scope scope(e);
    return body(carried);
  }
  int64_t lanes = lanesOfMainLoop(e);
  auto whole = [&](const Int &counter, ValueRange values) {
    return atVector(e, lanes, counter, std::nullopt, [&] { return body(values); });
  };
  auto masked = [&](const Int &counter, ValueRange values) {
    return atVector(e, kLanes, counter, min(range.end - counter, kLanes),
                    [&] { return body(values); });
  };
  Size length = e.body.extentOf(e.laneAxes());
  if (length.exactDiv(lanes))
    return forRange(e.b, range, lanes, carried, whole);
  Size points = product(e.body.extents);
  if (points.isConstant() && points.constant() <= kAlwaysMaskedPoints && e.b.set->hasCheapMasks)
    return forRange(e.b, range, kLanes, carried, masked);

  Int rest = (range.end - range.begin) % lanes;
  Int endOfWhole = range.end - rest;
  Values values = length.isConstant() && length.constant() < lanes
                      ? Values(carried)
                      : forRange(e.b, {range.begin, endOfWhole}, lanes, carried, whole);
  if (lanes > kLanes || !length.isConstant())
    return forRange(e.b, {endOfWhole, range.end}, kLanes, values, masked);
  // A rest exists only at the end of the whole loop, so a constant length makes its mask constant.
  return ifPositive(e.b, rest, values, [&] {
    return atVector(e, kLanes, endOfWhole, length.constant() % kLanes,
                    [&] { return body(values); });
  });
}

void forMaskedVectors(Emitter &e, const Range &range, llvm::function_ref<void()> body) {
  bool isWhole = e.body.extentOf(e.laneAxes()).exactDiv(kLanes).has_value();
  forRange(e.b, range, kLanes, [&](const Int &counter) {
    Emitter::Scope scope(e);
    e.enterVector(counter, isWhole ? std::optional<Int>() : min(range.end - counter, kLanes));
    body();
  });
}

static bool canShiftVectors(const Emitter &e) {
  Size length = e.body.extentOf(e.laneAxes());
  bool isPiecewise = false;
  e.forEachLaneAccess(
      [&](const Index &index, Type) { isPiecewise |= e.accessOf(index).isPiecewise; });
  return !isPiecewise && (!length.isConstant() || length.constant() >= kShortestStreamedRow);
}

std::optional<unsigned> storeToAlign(const Emitter &e, ArrayRef<unsigned> stores) {
  const auto *streamed = llvm::find_if(stores, [&](unsigned store) { return e.mayStream(store); });
  return streamed != stores.end() && canShiftVectors(e) ? std::optional(*streamed) : std::nullopt;
}

void forVectors(Emitter &e, const Range &range, ArrayRef<unsigned> stores,
                llvm::function_ref<void()> body) {
  std::optional<unsigned> streamed = storeToAlign(e, stores);
  if (!streamed) {
    forVectors(e, range, ValueRange(), [&](ValueRange) {
      body();
      return Values();
    });
    return;
  }

  int64_t lanes = lanesOfMainLoop(e);
  auto at = [&](int64_t width, const Int &counter, std::optional<Int> count) {
    atVector(e, width, counter, count, [&] {
      body();
      return Values();
    });
  };
  prefetchEnds(e, range, stores, {});
  Int head;
  {
    Emitter::Scope scope(e);
    e.b.lanes = lanes;
    e.enter(e.laneAxes(), range.begin);
    head = min(e.addressOfStore(*streamed).distanceToAlignment(), range.end - range.begin);
  }
  Int tail = (range.end - range.begin - head) % lanes;
  Range whole{range.begin + head, range.end - tail};
  // One copy of the masked body serves both ends.
  forRange(e.b, {0, 2}, 1, [&](const Int &isTail) {
    Int end = whole.begin + isTail * (range.end - whole.begin);
    Range wholeIfTail{whole.begin, whole.begin + isTail * (whole.end - whole.begin)};
    forRange(e.b, wholeIfTail, lanes,
             [&](const Int &counter) { at(lanes, counter, std::nullopt); });
    forRange(e.b, {range.begin + isTail * (whole.end - range.begin), end}, kLanes,
             [&](const Int &counter) { at(kLanes, counter, min(end - counter, kLanes)); });
  });
}

Size forPieces(Emitter &e, llvm::function_ref<void(const Int &)> body) {
  const Schedule &schedule = e.schedule;
  Size pieces = ceilDiv(e.body.extentOf(schedule.inner), kElementsPerTask);
  Size tasks = e.body.extentOf(schedule.outer) * pieces;
  e.forTasks(tasks, [&](const Int &task) {
    auto [outer, piece] = e.divide(task, schedule.outer, pieces);
    e.enter(schedule.outer, outer);
    body(piece);
  });
  return tasks;
}

Range rangeOfPiece(Emitter &e, const Int &piece) {
  return Range::piece(piece, kElementsPerTask, e.extent(e.schedule.inner));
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
        !isTransposed(e.body, e.schedule, load->index) &&
        e.accessOf(load->index).pattern == Access::Pattern::Contiguous)
      loads.push_back(id);
  }
  return loads;
}

SmallVector<Pointer> addressesToPrefetch(Emitter &e, ArrayRef<Loop> at) {
  return llvm::map_to_vector(loadsToPrefetch(e),
                             [&](NodeId id) { return e.addressOfLoad(id, at); });
}

void prefetchEnds(Emitter &e, const Range &range, ArrayRef<unsigned> stores, ArrayRef<Loop> at) {
  for (unsigned store : stores) {
    if (!e.mayStream(store))
      continue;
    Emitter::Scope scope(e);
    for (const Loop &loop : at)
      e.enter(loop.axes, loop.counter);
    for (const Int &end : {range.begin, range.end}) {
      e.enter(e.laneAxes(), end);
      e.addressOfStore(store).prefetchIfInsideLine();
    }
  }
}

static bool isLeftToHardware(const Emitter &e) {
  auto isNarrow = [&](NodeId id) { return byteWidth(e.body.nodes[id].type) < 4; };
  auto streams = [&](unsigned store) { return e.mayStream(store); };
  return e.options.core.leavesWideRunsToHardware && !e.goesDownStrips &&
         llvm::none_of(loadsToPrefetch(e), isNarrow) &&
         llvm::none_of(e.body.storesOver(e.body.allAxes()), streams);
}

void prefetchAhead(Emitter &e, int64_t bytes) {
  // From the shared cache, the hardware's own prefetching is up to a fifth faster for plain
  // streams.
  if (e.options.streams == 0 || isLeftToHardware(e) ||
      (e.mask() && e.body.extentOf(e.schedule.inner).estimate() > kLanes))
    return;
  for (NodeId id : loadsToPrefetch(e)) {
    Pointer now = e.addressOfLoad(id);
    (now + bytes / now.elementBytes()).prefetchVector();
  }
}

} // namespace opweld::codegen::cpu
