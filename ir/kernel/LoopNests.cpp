#include "ir/kernel/LoopNests.h"

#include "ir/kernel/Access.h"

using namespace mlir;

namespace opweld::gk {
namespace {

using llvm::createStringError;

constexpr const char *kUncoveredShapes =
    "their results have shapes that one loop nest does not cover";

AxisList without(ArrayRef<Axis> axes, AxisSet removed) {
  return llvm::filter_to_vector<4>(axes, [&](Axis axis) { return !(setOf(axis) & removed); });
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

} // namespace

llvm::Expected<Schedule> transposeLoops(const Body &body) {
  const AxisList &layout = body.stores.front().layout;
  Schedule schedule{.transposes = true};
  if (!layout.empty())
    forEachAccess(body, setOf(layout.back()), [&](const Index &index, Type) {
      if (schedule.middle.empty() && index.nodes.empty() && !index.guard)
        schedule.middle = contiguousAxes(body, index, layout.back());
    });
  if (schedule.middle.empty())
    return createStringError("all operands agree on the contiguous axis");
  schedule.outer = without(layout, setOf(schedule.middle));
  return schedule;
}

llvm::Expected<Schedule> reductionLoops(const Body &body, Deferred deferred) {
  llvm::Expected<const ReductionAxes *> along = commonAxes(body, /*alongRun=*/true);
  if (!along)
    return along.takeError();
  llvm::Expected<const ReductionAxes *> across = commonAxes(body, /*alongRun=*/false);
  if (!across)
    return across.takeError();
  const ReductionAxes *rows = *along;
  const ReductionAxes *columns = *across;
  if (!columns)
    return Schedule{rows->kept, without(rows->reduced, setOf(rows->run)), rows->run, {}, deferred};
  if (!rows)
    return Schedule{columns->kept, columns->reduced, {}, {}, deferred};
  if (rows->reduced != rows->run || (setOf(rows->run) & setOf(columns->reduced)))
    return createStringError("they reduce over different axes that overlap");
  return Schedule{
      without(columns->kept, setOf(rows->run)), columns->reduced, rows->run, {}, deferred};
}

llvm::Expected<Schedule> contractionLoops(const Body &body) {
  NodeId id = body.reductions().front();
  const ReductionAxes &axes = body.axesOfReduction(id);
  if (llvm::Error error = checkSole(body, id, setOf(axes.all)))
    return error;
  AxisSet left = body.nodes[body.nodes[id].operands[0]].axes;
  AxisSet right = body.nodes[body.nodes[id].operands[1]].axes;
  const AxisList &layout = body.stores.front().layout;
  Schedule schedule{without(layout, left ^ right), without(layout, ~left | right),
                    without(layout, left | ~right), axes.reduced};
  // Vectors lie along the operand that the result is contiguous in.
  if (schedule.inner.empty() || llvm::is_contained(schedule.middle, layout.back()))
    std::swap(schedule.middle, schedule.inner);
  // Rows keep the order of the operand, which an earlier stage may have made, however they are
  // stored.
  for (AxisList *rows : {&schedule.outer, &schedule.middle})
    if (!schedule.inner.empty())
      *rows = without(axes.kept, ~setOf(*rows));
  return schedule;
}

llvm::Expected<Schedule> serialLoops(const Body &body) {
  NodeId id = body.serials().front();
  const SerialNode &serial = *body.nodes[id].as<SerialNode>();
  if (llvm::Error error = checkSole(body, id, body.nodes[id].axes | setOf(serial.axes.along)))
    return error;
  return Schedule{serial.axes.outer, serial.axes.along, serial.axes.inner};
}

llvm::Expected<Schedule> updateLoops(const Body &body) {
  const Store &store = body.stores.front();
  AxisSet fixed = setOf(store.ordered);
  if (store.index.guard)
    fixed |= body.nodes[*store.index.guard].axes;
  AxisList inner;
  for (Axis axis : llvm::reverse(store.layout)) {
    AxisList longer{axis};
    llvm::append_range(longer, inner);
    bool isOneRun = true;
    forEachAccess(body, setOf(longer), [&](const Index &index, Type) {
      isOneRun &= digitsOf(body, index, longer).size() == 1;
    });
    if ((setOf(axis) & fixed) || !isOneRun)
      break;
    inner = longer;
  }
  return Schedule{without(store.layout, setOf(store.ordered) | setOf(inner)), store.ordered, inner};
}

llvm::Error checkStores(const Body &body) {
  SmallVector<AxisSet, 4> spaces{body.allAxes()};
  for (NodeId id : llvm::concat<NodeId>(body.reductions(), body.serials()))
    spaces.push_back(body.nodes[id].axes);
  for (const Store &store : body.stores)
    if (!llvm::is_contained(spaces, setOf(store.layout)))
      return createStringError(kUncoveredShapes);
  return llvm::Error::success();
}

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

} // namespace opweld::gk
