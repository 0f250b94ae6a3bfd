#include "ir/kernel/Schedule.h"

#include "ir/kernel/Access.h"

using namespace mlir;

namespace opweld::gk {
namespace {

using llvm::createStringError;

/// A tile's side gains little from more axes once it is this long.
constexpr int64_t kLongEnoughSide = 64;

constexpr const char *kUncoveredShapes =
    "their results have shapes that one loop nest does not cover";

AxisList without(ArrayRef<Axis> axes, AxisSet removed) {
  return llvm::filter_to_vector<4>(axes, [&](Axis axis) { return !(setOf(axis) & removed); });
}

/// Moves as many of the last axes of `outer` to `inner` as makes the kernel fastest.
Schedule withBestInnerLoop(const Body &body, Schedule schedule, int64_t lanes) {
  Schedule best = schedule;
  double fewest = std::numeric_limits<double>::infinity();
  while (!schedule.outer.empty()) {
    schedule.inner.insert(schedule.inner.begin(), schedule.outer.pop_back_val());
    if (double count = estimateInstructions(body, schedule, lanes); count < fewest) {
      fewest = count;
      best = schedule;
    }
  }
  return best;
}

/// The axes along which `index` runs through memory without a gap, short of `excluded`.
AxisList contiguousAxes(const Body &body, const Index &index, Axis excluded) {
  AxisList axes;
  for (Size length = 1; length.estimate() < kLongEnoughSide;) {
    const auto *next =
        llvm::find_if(index.axes, [&](const Index::Term &term) { return term.stride == length; });
    if (next == index.axes.end() || next->id == excluded)
      break;
    axes.insert(axes.begin(), next->id);
    length *= body.extents[next->id];
  }
  return axes;
}

llvm::Expected<Schedule> arrangeTranspose(const Body &body, int64_t lanes) {
  const AxisList &layout = body.stores.front().layout;
  Schedule schedule{ScheduleKind::Transpose};
  if (!layout.empty())
    forEachAccess(body, setOf(layout.back()), [&](const Index &index, Type) {
      if (schedule.middle.empty() && index.nodes.empty() && !index.guard)
        schedule.middle = contiguousAxes(body, index, layout.back());
    });
  if (schedule.middle.empty())
    return createStringError("all operands agree on the contiguous axis");
  schedule.outer = without(layout, setOf(schedule.middle));
  return withBestInnerLoop(body, schedule, lanes);
}

/// The one way in which the reductions along a run, or those across runs, reduce. Null if there
/// are none.
llvm::Expected<const ReductionAxes *> commonAxes(const Body &body, bool alongRun) {
  const ReductionAxes *common = nullptr;
  for (NodeId id : body.reductions()) {
    const ReductionAxes &axes = body.axesOfReduction(id);
    if (setOf(axes.all) != body.allAxes())
      return createStringError("a reduction covers only part of the loops");
    if (axes.run.empty() == alongRun)
      continue;
    if (common && (common->reduced != axes.reduced || common->run != axes.run))
      return createStringError("they reduce over different axes");
    common = &axes;
  }
  return common;
}

bool isContraction(const Body &body, NodeId reduction) {
  return body.nodes[reduction].operands.size() == 2;
}

/// A contraction or a serial op has its kernel to itself, with the elementwise ops around it.
llvm::Error checkSole(const Body &body, NodeId id, AxisSet covered) {
  if (body.reductions().size() + body.serials().size() > 1)
    return createStringError("a contraction, scan, scatter or selection shares its loops with no "
                             "other, nor with a reduction");
  for (const Store &store : body.stores)
    if (setOf(store.layout) != body.nodes[id].axes || covered != body.allAxes())
      return createStringError(kUncoveredShapes);
  return llvm::Error::success();
}

llvm::Expected<Schedule> arrangeContraction(const Body &body) {
  NodeId id = body.reductions().front();
  const ReductionAxes &axes = body.axesOfReduction(id);
  if (llvm::Error error = checkSole(body, id, setOf(axes.all)))
    return error;
  AxisSet left = body.nodes[body.nodes[id].operands[0]].axes;
  AxisSet right = body.nodes[body.nodes[id].operands[1]].axes;
  const AxisList &layout = body.stores.front().layout;
  Schedule schedule{ScheduleKind::Contraction, without(layout, left ^ right),
                    without(layout, ~left | right), without(layout, left | ~right), axes.reduced};
  // Vectors lie along the operand that the result is contiguous in.
  if (schedule.inner.empty() || llvm::is_contained(schedule.middle, layout.back()))
    std::swap(schedule.middle, schedule.inner);
  return schedule;
}

llvm::Expected<Schedule> arrangeSerial(const Body &body) {
  NodeId id = body.serials().front();
  const SerialNode &serial = *body.nodes[id].as<SerialNode>();
  if (llvm::Error error = checkSole(body, id, body.nodes[id].axes | setOf(serial.axes.along)))
    return error;
  if (buildsItsResultInMemory(serial.schedule) &&
      (body.stores.size() > 1 || body.stores.front().value != id))
    return createStringError("the result of a scatter or a selection is complete only in memory");
  return Schedule{serial.schedule, serial.axes.outer, serial.axes.along, serial.axes.inner};
}

llvm::Expected<Schedule> assignAxes(const Body &body, ScheduleKind kind, int64_t lanes) {
  if (!llvm::is_contained(candidateSchedules(body), kind))
    return createStringError("its reductions do not suit the " + stringifyScheduleKind(kind) +
                             " schedule");
  if (kind == ScheduleKind::Contraction)
    return arrangeContraction(body);
  if (!body.serials().empty())
    return arrangeSerial(body);
  if (kind == ScheduleKind::Map)
    return withBestInnerLoop(body, {kind, body.stores.front().layout}, lanes);
  if (kind == ScheduleKind::Transpose)
    return arrangeTranspose(body, lanes);

  llvm::Expected<const ReductionAxes *> along = commonAxes(body, /*alongRun=*/true);
  if (!along)
    return along.takeError();
  llvm::Expected<const ReductionAxes *> across = commonAxes(body, /*alongRun=*/false);
  if (!across)
    return across.takeError();
  const ReductionAxes *rows = *along;
  const ReductionAxes *columns = *across;
  if (!columns)
    return Schedule{kind, rows->kept, without(rows->reduced, setOf(rows->run)), rows->run};
  if (!rows)
    return withBestInnerLoop(body, {kind, columns->kept, columns->reduced}, lanes);
  if (rows->reduced != rows->run || (setOf(rows->run) & setOf(columns->reduced)))
    return createStringError("they reduce over different axes that overlap");
  return Schedule{kind, without(columns->kept, setOf(rows->run)), columns->reduced, rows->run};
}

/// A value is stored once for each point of the space, or once for each result of a reduction.
llvm::Error checkStores(const Body &body) {
  SmallVector<AxisSet, 4> spaces{body.allAxes()};
  for (NodeId id : llvm::concat<NodeId>(body.reductions(), body.serials()))
    spaces.push_back(body.nodes[id].axes);
  for (const Store &store : body.stores)
    if (!llvm::is_contained(spaces, setOf(store.layout)))
      return createStringError(kUncoveredShapes);
  return llvm::Error::success();
}

/// What is combined later can feed only values that are stored once for each of its results.
llvm::Error checkCombiningStep(const Body &body, const Schedule &schedule) {
  auto tooEarly = [] {
    return createStringError("a reduction is complete only when all threads have ended");
  };
  SmallVector<bool> isLate(body.nodes.size());
  AxisSet kept = 0;
  for (auto [id, node] : llvm::enumerate(body.nodes)) {
    isLate[id] = llvm::any_of(node.operands, [&](NodeId operand) { return isLate[operand]; });
    const auto *reduction = node.as<ReduceNode>();
    if (reduction && isLate[id])
      return tooEarly();
    if (reduction && schedule.isCombinedLater(reduction->axes)) {
      isLate[id] = true;
      kept = node.axes;
    }
  }
  for (const Store &store : body.stores)
    if (isLate[store.value] && setOf(store.layout) != kept)
      return tooEarly();
  return llvm::Error::success();
}

} // namespace

bool Schedule::isCombinedLater(const ReductionAxes &reduction) const {
  return hasCombiningStep(kind) && (kind != ScheduleKind::RowColumn || reduction.run.empty());
}

SmallVector<ScheduleKind, 2> candidateSchedules(const Body &body) {
  using enum ScheduleKind;
  if (SmallVector<NodeId> serials = body.serials(); !serials.empty())
    return {body.nodes[serials.front()].as<SerialNode>()->schedule};
  if (llvm::any_of(body.reductions(), [&](NodeId id) { return isContraction(body, id); }))
    return {Contraction};
  bool along = false;
  bool across = false;
  for (NodeId id : body.reductions())
    (body.axesOfReduction(id).run.empty() ? across : along) = true;
  if (along)
    return across ? SmallVector<ScheduleKind, 2>{RowColumn}
                  : SmallVector<ScheduleKind, 2>{Row, Split};
  return across ? SmallVector<ScheduleKind, 2>{Strip, Column}
                : SmallVector<ScheduleKind, 2>{Map, Transpose};
}

llvm::Expected<Schedule> arrange(const Body &body, ScheduleKind kind, int64_t lanes) {
  if (llvm::Error error = checkStores(body))
    return error;
  llvm::Expected<Schedule> schedule = assignAxes(body, kind, lanes);
  if (!schedule)
    return schedule;
  if (llvm::Error error = checkCombiningStep(body, *schedule))
    return error;
  return schedule;
}

bool isTurned(const Body &body, const Schedule &schedule, const Index &index) {
  if (schedule.kind != ScheduleKind::Transpose || !index.nodes.empty() || index.guard)
    return false;
  SmallVector<Digit, 2> across = digitsOf(body, index, schedule.middle);
  return across.size() == 1 && across.front().stride == 1 &&
         index.strideOf(schedule.inner.back()) != 0;
}

SmallVector<unsigned> passesBefore(const Body &body, const Schedule &schedule) {
  SmallVector<unsigned> passes(body.nodes.size());
  for (auto [id, node] : llvm::enumerate(body.nodes)) {
    for (NodeId operand : node.operands)
      passes[id] = std::max(passes[id], passes[operand]);
    if (const auto *reduction = node.as<ReduceNode>())
      passes[id] += !schedule.isCombinedLater(reduction->axes);
  }
  return passes;
}

unsigned passCount(const Body &body, const Schedule &schedule) {
  SmallVector<unsigned> before = passesBefore(body, schedule);
  unsigned last = 0;
  for (NodeId id : body.reductions())
    last = std::max(last, before[body.nodes[id].operands.front()]);
  for (const Store &store : body.stores)
    if (setOf(store.layout) == body.allAxes())
      last = std::max(last, before[store.value]);
  return last + 1;
}

FailureOr<ScheduledBody> scheduleOf(KernelOp kernel, int64_t lanes) {
  auto refuse = [&](llvm::Error error) {
    return kernel.emitError() << "kernel " << kernel.getId()
                              << " cannot be scheduled: " << llvm::toString(std::move(error));
  };
  llvm::Expected<Body> body = buildBody(kernel);
  if (!body)
    return refuse(body.takeError());
  llvm::Expected<Schedule> schedule = arrange(*body, kernel.getSchedule(), lanes);
  if (!schedule)
    return refuse(schedule.takeError());
  return ScheduledBody{std::move(*body), std::move(*schedule)};
}

} // namespace opweld::gk
