#include "codegen/cpu/cost/Instructions.h"

#include "codegen/common/OpCost.h"
#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/vectors/LanePattern.h"
#include "ir/kernel/Access.h"

using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

constexpr double kLoopStep = 2;
constexpr double kLoopStart = 12;
constexpr double kLaneTree = 12;
constexpr double kScalarDivision = 5;
constexpr double kLinearIndex = 4;
/// For each lane, in a gather or in index arithmetic that is not linear.
constexpr double kScatteredLane = 3;
constexpr int64_t kShortestTransposedSide = 8;
constexpr double kBroadcastVector = 3;
constexpr double kGroupStart = 60;

/// The shortest sides are transposed element by element.
double transposingCost(const Body &body, const Schedule &schedule) {
  int64_t side =
      std::min(body.extentOf(schedule.middle).estimate(), body.extentOf(schedule.inner).estimate());
  return side < kShortestTransposedSide ? kLanes : kTransposedVector;
}

/// Whether `index` is a number of at most 16 bits, so that what it reads stays in cache.
bool isLookup(const Body &body, const Index &index) {
  if (!index.axes.empty() || index.nodes.size() != 1)
    return false;
  const Node *position = &body.nodes[index.nodes.front().id];
  while (position->type.isInteger(64) && position->operands.size() == 1)
    position = &body.nodes[position->operands.front()];
  return position->type.isUnsignedInteger() && byteWidth(position->type) <= 2;
}

double scatteredCost(const Body &body, const Index &index, const AxisList &axes) {
  if (isLookup(body, index))
    return kLanes;
  std::optional<LanePattern> pattern = LanePattern::of(body, index, axes, kLanes);
  bool hasLaneGuard = index.guard && (body.nodes[*index.guard].axes & setOf(axes));
  return pattern && !hasLaneGuard ? pattern->instructions() : kScatteredLane * kLanes;
}

double accessCost(const Body &body, const Schedule &schedule, const Index &index) {
  if (isTransposed(body, schedule, index))
    return transposingCost(body, schedule);
  Access access = classify(body, index, schedule.inner, kLanes);
  if (access.pattern == Access::Pattern::Scattered)
    return scatteredCost(body, index, schedule.inner);
  return access.isPiecewise ? kScalarDivision + 1 : 1;
}

/// A core runs about twice as many scalar instructions as vector ones.
double scalarCost(const Body &body, const Node &node) {
  const auto *index = node.as<IndexNode>();
  if (!index)
    return (node.as<LoadNode>() ? 1 : arithmeticCost(body, node, 1)) / 2;
  return index->part == IndexNode::Part::Whole || index->part == IndexNode::Part::InRange
             ? 0.5
             : kScalarDivision;
}

} // namespace

double arithmeticCost(const Body &body, const Node &node, int64_t width) {
  const auto *map = node.as<MapNode>();
  if (map)
    return instructionsOf(body, node);
  const auto *index = node.as<IndexNode>();
  if (!index)
    return 0;
  bool divides =
      index->part == IndexNode::Part::Quotient || index->part == IndexNode::Part::Remainder;
  return divides ? kScatteredLane * static_cast<double>(width) : kLinearIndex;
}

double groupInstructions(const Body &body, const Schedule &schedule, const RowGroups &groups) {
  auto count = [&](AxisSet axes) { return estimate(body.extentOf(axes)); };
  double sweeps = sweepCount(body, schedule);
  double perVector = (kLoopStep + 1) * sweeps + static_cast<double>(body.stores.size());
  double perRowVector = 0;
  for (const Node &node : body.nodes) {
    const auto *load = node.as<LoadNode>();
    if (groups.variesFully(node)) {
      perVector +=
          load ? (isTransposed(body, schedule, load->index) ? transposingCost(body, schedule) : 1)
               : arithmeticCost(body, node, kLanes);
      for (NodeId operand : node.operands)
        if (!groups.variesFully(body.nodes[operand]) &&
            (body.nodes[operand].axes & setOf(groups.flat)))
          perVector += kBroadcastVector;
    } else if (node.as<ReduceNode>()) {
      perVector += kBroadcastVector;
      perRowVector += 2 * std::min<double>(count(setOf(schedule.inner)), kLanes);
    } else if (node.axes & setOf(groups.rows)) {
      bool gathers = load && classify(body, load->index, groups.rows, kLanes).pattern ==
                                 Access::Pattern::Scattered;
      perRowVector += gathers ? scatteredCost(body, load->index, groups.rows)
                              : 1 + arithmeticCost(body, node, kLanes);
    }
  }
  double vectors =
      (count(setOf(groups.flat)) * perVector + count(setOf(groups.rows)) * perRowVector) / kLanes;
  return count(setOf(groups.leading)) * (vectors + kGroupStart * sweeps);
}

double unrolledInstructions(const Body &body, const Schedule &schedule) {
  double copies = estimate(body.extentOf(schedule.middle));
  double perVector = kLoopStep + copies * copies * static_cast<double>(body.stores.size());
  for (const Node &node : body.nodes) {
    if (!(node.axes & setOf(schedule.inner)))
      continue;
    const auto *load = node.as<LoadNode>();
    perVector +=
        (node.axes & setOf(schedule.middle) ? copies : 1) *
        (load ? accessCost(body, schedule, load->index) : arithmeticCost(body, node, kLanes));
  }
  double vectors = estimate(ceilDiv(body.extentOf(schedule.inner), kLanes));
  return estimate(body.extentOf(schedule.outer)) * (kLoopStart + vectors * perVector);
}

double loopInstructions(const Body &body, const Schedule &schedule, bool hoistsColumns) {
  AxisSet inner = setOf(schedule.inner);
  double sweeps = sweepCount(body, schedule);
  double perVector = kLoopStep * sweeps;
  double perRun = schedule.inner.empty() ? 0 : kLoopStart * sweeps;
  forEachAccess(body, inner, [&](const Index &index, mlir::Type) {
    perVector += accessCost(body, schedule, index);
    perRun += 1;
  });

  llvm::SmallVector<bool> follows(body.nodes.size());
  double perResult = 0;
  double perResultVector = 0;
  for (auto [id, node] : llvm::enumerate(body.nodes)) {
    follows[id] = node.as<ReduceNode>() ||
                  llvm::any_of(node.operands, [&](NodeId operand) { return follows[operand]; });
    double cost = arithmeticCost(body, node, kLanes);
    if (const auto *reduction = node.as<ReduceNode>()) {
      perVector += 2;
      perRun += reduction->axes.run.empty() ? 0 : kLaneTree;
    } else if (!(node.axes & inner)) {
      (node.axes & setOf(schedule.middle) ? perRun : perResult) +=
          node.axes == 0 ? 0 : scalarCost(body, node);
    } else if (!(node.axes & setOf(schedule.middle)) && (follows[id] || hoistsColumns)) {
      perResultVector += cost;
    } else {
      perVector += cost;
      // A position in a loop over several axes takes a division in each lane.
      if (const auto *index = node.as<IndexNode>();
          index && digitsOf(body, index->index, schedule.inner).size() > 1)
        perVector += kLanes;
    }
  }
  double outer = estimate(body.extentOf(schedule.outer));
  double middle = estimate(body.extentOf(schedule.middle));
  double vectors = estimate(ceilDiv(body.extentOf(inner), kLanes));
  return outer * (middle * (perRun + vectors * perVector) + vectors * perResultVector + perResult);
}

} // namespace opweld::codegen::cpu
