#include "codegen/cpu/product/Operands.h"

#include "codegen/common/OpCost.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// For 16 words.
constexpr double kTransposeCycles = 2.5;
/// A shorter run takes longer to find than to multiply.
constexpr int64_t kShortestRun = 8;
/// A block of steps that lie further apart crowds a few sets of the first cache, and the TLB.
constexpr int64_t kLongestStrideBytes = 512;
constexpr int64_t kShortDepth = 32;

std::optional<int64_t> repeatsOf(const Body &body, const LoadNode &load, const AxisList &steps) {
  if (load.index.guard || !load.index.nodes.empty())
    return std::nullopt;
  return repeatsAlong(body, load.index, steps, 1);
}

VectorReading acrossRuns(const Body &body, NodeId operand, const AxisList &lanes,
                         const AxisList &steps) {
  VectorReading reading{.operand = operand, .runs = {lanes}};
  for (NodeId id : nodesUnder(body, operand)) {
    const Node &node = body.nodes[id];
    const auto *load = node.as<LoadNode>();
    std::optional<int64_t> repeats = load && isScattered(body, load->index, lanes)
                                         ? repeatsOf(body, *load, steps)
                                         : std::nullopt;
    if (repeats) {
      reading.transposed.push_back({id, true, *repeats});
      double share = static_cast<double>(byteWidth(node.type)) / static_cast<double>(4 * *repeats);
      reading.cycles += 1 + kTransposeCycles * share;
    } else if (node.axes & setOf(steps)) {
      reading.cycles += cyclesOf(body, node, lanes);
    }
  }
  return reading;
}

/// The load that `operand` is, but for zeros where its guard fails.
std::optional<NodeId> plainLoadOf(const Body &body, NodeId operand) {
  const Node &node = body.nodes[operand];
  if (const auto *load = node.as<LoadNode>())
    return load->index.guard ? std::nullopt : std::optional(operand);
  const auto *map = node.as<MapNode>();
  if (!map || map->kind != MapKind::Select)
    return std::nullopt;
  const auto *load = body.nodes[node.operands[1]].as<LoadNode>();
  const auto *fill = body.nodes[node.operands[2]].as<ConstantNode>();
  bool isPadded = load && load->index.guard == node.operands[0] && fill &&
                  fill->value == mlir::Builder(node.type.getContext()).getZeroAttr(node.type);
  return isPadded ? std::optional(node.operands[1]) : std::nullopt;
}

} // namespace

VectorReading VectorReading::of(const Body &body, NodeId operand, const AxisList &lanes,
                                const AxisList &steps, bool withRuns) {
  VectorReading best = acrossRuns(body, operand, lanes, steps);
  if (lanes.empty())
    return best;
  if (withRuns) {
    // Packing stores each vector, as the cycles of runs assume.
    best.cycles += 1;
    Runs runs = Runs::of(body, operand, {}, lanes);
    if (best.transposed.empty() || runs.cycles < best.cycles)
      best = {operand, {}, {}, runs, runs.cycles};
  }
  if (Runs runs = Runs::of(body, operand, {}, steps);
      !steps.empty() && runs.cycles + kTransposeCycles + 1 < best.cycles)
    best = {operand, {{operand}}, {}, runs, runs.cycles + kTransposeCycles + 1};
  return best;
}

std::optional<VectorReading> VectorReading::ofPanels(const Body &body, NodeId operand,
                                                     const AxisList &lanes, const AxisList &steps) {
  VectorReading reading{.operand = operand, .runs = {lanes}};
  for (NodeId id : nodesUnder(body, operand)) {
    const Node &node = body.nodes[id];
    if (!(node.axes & setOf(steps)))
      continue;
    if (std::optional<PanelLoad> load = PanelLoad::of(body, id, lanes, steps)) {
      reading.panels.insert(load->repeats <= 2 ? reading.panels.begin() : reading.panels.end(),
                            *load);
      reading.cycles += 1;
    } else if (node.as<LoadNode>() && (node.axes & setOf(lanes))) {
      return std::nullopt;
    } else {
      reading.cycles += cyclesOf(body, node, lanes);
    }
  }
  return reading.panels.empty() ? std::nullopt : std::optional(reading);
}

SplatReading SplatReading::of(const Body &body, NodeId operand, const AxisList &rows,
                              const AxisList &depth) {
  SplatReading reading{.packing = VectorReading::of(body, operand, depth, rows, /*withRuns=*/true)};
  std::optional<NodeId> id = plainLoadOf(body, operand);
  if (!id)
    return reading;
  const Node &node = body.nodes[*id];
  const Index &index = node.as<LoadNode>()->index;
  AxisSet computed = 0;
  for (NodeId part : node.operands)
    computed |= body.nodes[part].axes;
  ArrayRef<Axis> run = depth;
  while (!run.empty() && ((computed & setOf(run)) || digitsOf(body, index, run).size() > 1))
    run = run.drop_front();
  if (run.empty())
    return reading;

  reading.load = *id;
  reading.run = AxisList(run);
  Size stride = index.strideOf(run.back());
  int64_t length = body.extentOf(run).estimate();
  // Several runs with gaps would each go through the same lines.
  if (stride != 1 && (index.guard || (run.size() < depth.size() && length >= kShortestRun)))
    return reading;
  if (run.size() == depth.size() || length >= kShortestRun) {
    if (std::abs(stride.estimate()) * byteWidth(node.type) <= kLongestStrideBytes ||
        body.extentOf(depth).estimate() <= kShortDepth)
      reading.kind = Kind::Runs;
  } else if (!(computed & setOf(depth)) && !index.guard) {
    reading.kind = Kind::Offsets;
  }
  return reading;
}

std::optional<NodeId> mainLoadOf(const Body &body, NodeId operand) {
  std::optional<NodeId> main;
  double most = 0;
  for (NodeId id : nodesUnder(body, operand)) {
    const Node &node = body.nodes[id];
    double bytes = estimate(body.extentOf(node.axes) * byteWidth(node.type));
    if (node.as<LoadNode>() && bytes > most) {
      main = id;
      most = bytes;
    }
  }
  return main && body.nodes[*main].operands.empty() ? main : std::nullopt;
}

} // namespace opweld::codegen::cpu
