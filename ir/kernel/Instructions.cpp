// Estimates how many instructions a scheduled kernel runs.

#include "ir/MapKind.h"
#include "ir/kernel/Access.h"
#include "ir/kernel/RowGroups.h"

namespace opweld::gk {
namespace {

constexpr double kLoopStep = 2;
constexpr double kLoopStart = 12;
constexpr double kLaneTree = 12;
constexpr double kScalarDivision = 5;
constexpr double kLinearIndex = 4;
/// For each lane, in a gather or in index arithmetic that is not linear.
constexpr double kScatteredLane = 3;
constexpr double kTurnedVector = 10;
constexpr int64_t kShortestTurnedSide = 8;
constexpr double kSpreadVector = 3;
constexpr double kGroupStart = 60;
constexpr unsigned kRounding = 3;
constexpr double kMultiplyAdd = 1.5;
constexpr double kContractionTile = 200;

/// The shortest sides are turned element by element.
double turningCost(const Body &body, const Schedule &schedule, int64_t lanes) {
  int64_t side =
      std::min(body.extentOf(schedule.middle).estimate(), body.extentOf(schedule.inner).estimate());
  return side < kShortestTurnedSide ? static_cast<double>(lanes) : kTurnedVector;
}

double accessCost(const Body &body, const Schedule &schedule, const Index &index, int64_t lanes) {
  if (isTurned(body, schedule, index))
    return turningCost(body, schedule, lanes);
  Access access = classify(body, index, schedule.inner, lanes);
  if (access.pattern == Access::Pattern::Scattered)
    return kScatteredLane * static_cast<double>(lanes);
  return access.isPiecewise ? kScalarDivision + 1 : 1;
}

double arithmeticCost(const Body &body, const Node &node, int64_t lanes) {
  const auto *map = node.as<MapNode>();
  if (map)
    return instructionsOf(body, node);
  const auto *index = node.as<IndexNode>();
  if (!index)
    return 0;
  bool divides =
      index->part == IndexNode::Part::Quotient || index->part == IndexNode::Part::Remainder;
  return divides ? kScatteredLane * static_cast<double>(lanes) : kLinearIndex;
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

/// What feeds the products is computed again for each tile of the other operand.
double contractionInstructions(const Body &body, const Schedule &schedule, int64_t lanes) {
  auto count = [&](AxisSet axes) { return static_cast<double>(body.extentOf(axes).estimate()); };
  double elements = count(body.allAxes()) * kMultiplyAdd;
  for (const Node &node : body.nodes) {
    double cost = node.as<LoadNode>() ? kTurnedVector : arithmeticCost(body, node, lanes);
    if (!(node.axes & setOf(schedule.depth))) {
      elements += cost * count(node.axes);
      continue;
    }
    AxisSet other = setOf(node.axes & setOf(schedule.inner) ? schedule.middle : schedule.inner);
    elements += cost * count(body.allAxes() & ~other) * std::ceil(count(other) / kContractionTile);
  }
  return elements / static_cast<double>(lanes);
}

double groupInstructions(const Body &body, const Schedule &schedule, const cpu::RowGroups &groups,
                         int64_t lanes) {
  auto count = [&](AxisSet axes) { return static_cast<double>(body.extentOf(axes).estimate()); };
  double passes = passCount(body, schedule);
  double perVector = (kLoopStep + 1) * passes + static_cast<double>(body.stores.size());
  double perRowVector = 0;
  for (const Node &node : body.nodes) {
    const auto *load = node.as<LoadNode>();
    if (groups.variesFully(node)) {
      perVector +=
          load ? (isTurned(body, schedule, load->index) ? turningCost(body, schedule, lanes) : 1)
               : arithmeticCost(body, node, lanes);
      for (NodeId operand : node.operands)
        if (!groups.variesFully(body.nodes[operand]) &&
            (body.nodes[operand].axes & setOf(groups.flat)))
          perVector += kSpreadVector;
    } else if (node.as<ReduceNode>()) {
      perVector += kSpreadVector;
      perRowVector += 2 * std::min(count(setOf(schedule.inner)), static_cast<double>(lanes));
    } else if (node.axes & setOf(groups.rows)) {
      bool gathers = load && classify(body, load->index, groups.rows, lanes).pattern ==
                                 Access::Pattern::Scattered;
      perRowVector += gathers ? kScatteredLane * static_cast<double>(lanes)
                              : 1 + arithmeticCost(body, node, lanes);
    }
  }
  double vectors =
      (count(setOf(groups.flat)) * perVector + count(setOf(groups.rows)) * perRowVector) /
      static_cast<double>(lanes);
  return count(setOf(groups.leading)) * (vectors + kGroupStart * passes);
}

} // namespace

bool isPowerOfTwo(const Body &body, const Node &map) {
  const auto *base = body.nodes[map.operands.front()].as<ConstantNode>();
  auto number = base ? mlir::dyn_cast<mlir::FloatAttr>(base->value) : nullptr;
  return map.as<MapNode>()->kind == MapKind::Pow && number && number.getValueAsDouble() == 2;
}

unsigned instructionsOf(const Body &body, const Node &map) {
  MapKind kind = map.as<MapNode>()->kind;
  // 16-bit floats are f32 in registers, and are rounded after each op.
  if (kind == MapKind::Cast && map.type.isF32() &&
      mlir::isa<mlir::FloatType>(body.nodes[map.operands.front()].type))
    return 0;
  if (isPowerOfTwo(body, map))
    kind = MapKind::Exp;
  bool rounds = map.type.isF16() || map.type.isBF16();
  return infoOf(kind).cost * (map.type.isF64() ? 2 : 1) + (rounds ? kRounding : 0);
}

double estimateInstructions(const Body &body, const Schedule &schedule, int64_t lanes) {
  if (auto groups = cpu::RowGroups::of(body, schedule); groups && groups->applies.estimate() == 1)
    return groupInstructions(body, schedule, *groups, lanes);
  if (schedule.kind == ScheduleKind::Contraction)
    return contractionInstructions(body, schedule, lanes);
  AxisSet inner = setOf(schedule.inner);
  double passes = passCount(body, schedule);
  double perVector = kLoopStep * passes;
  double perRun = schedule.inner.empty() ? 0 : kLoopStart * passes;
  forEachAccess(body, inner, [&](const Index &index, mlir::Type) {
    perVector += accessCost(body, schedule, index, lanes);
    perRun += 1;
  });

  // Where the middle loop reduces, what does not vary over it is computed outside it. A Column
  // schedule does so only for what follows its reductions.
  llvm::SmallVector<bool> follows(body.nodes.size());
  double perResult = 0;
  double perResultVector = 0;
  for (auto [id, node] : llvm::enumerate(body.nodes)) {
    follows[id] = node.as<ReduceNode>() ||
                  llvm::any_of(node.operands, [&](NodeId operand) { return follows[operand]; });
    double cost = arithmeticCost(body, node, lanes);
    if (const auto *reduction = node.as<ReduceNode>()) {
      perVector += 2;
      perRun += reduction->axes.run.empty() ? 0 : kLaneTree;
    } else if (!(node.axes & inner)) {
      (node.axes & setOf(schedule.middle) ? perRun : perResult) +=
          node.axes == 0 ? 0 : scalarCost(body, node);
    } else if (!(node.axes & setOf(schedule.middle)) &&
               (follows[id] || schedule.kind == ScheduleKind::Strip)) {
      perResultVector += cost;
    } else {
      perVector += cost;
      // A position in a loop over several axes takes a division in each lane.
      if (const auto *index = node.as<IndexNode>();
          index && digitsOf(body, index->index, schedule.inner).size() > 1)
        perVector += static_cast<double>(lanes);
    }
  }
  auto outer = static_cast<double>(body.extentOf(schedule.outer).estimate());
  auto middle = static_cast<double>(body.extentOf(schedule.middle).estimate());
  auto vectors = static_cast<double>(ceilDiv(body.extentOf(inner), lanes).estimate());
  return outer * (middle * (perRun + vectors * perVector) + vectors * perResultVector + perResult);
}

} // namespace opweld::gk
