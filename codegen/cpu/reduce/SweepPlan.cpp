#include "codegen/cpu/reduce/SweepPlan.h"

#include "codegen/common/Elementwise.h"
#include "codegen/common/OpCost.h"
#include "codegen/cpu/Tuning.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

SweepPlan::SweepPlan(Emitter &e, Varies varies, const std::optional<Size> &keptLength,
                     bool storesApart)
    : sweeps(planSweeps<Sweep>(e, storesApart)), e(e) {
  walk(varies, keptLength);
}

/// A value that is made of two whole tensors is worth keeping, as one row then stays in cache.
constexpr unsigned kCostOfRereading = kCostWorthKeeping / 2;

bool SweepPlan::isWorthKeeping(NodeId id, Varies varies) const {
  if (e.body.nodes[id].type.isInteger(1))
    return false;
  llvm::SmallSetVector<NodeId, 16> recomputed;
  recomputed.insert(id);
  unsigned cost = 0;
  for (size_t next = 0; next < recomputed.size() && cost < kCostWorthKeeping; ++next) {
    const Node &node = e.body.nodes[recomputed[next]];
    if (!varies(node))
      continue;
    const auto *load = node.as<LoadNode>();
    bool isPlainLoad = load && e.accessOf(load->index).pattern != Access::Pattern::Scattered;
    if (kept.contains(recomputed[next]) || isPlainLoad) {
      cost += isPlainLoad && node.axes == e.body.allAxes() ? kCostOfRereading : 1;
      continue;
    }
    cost += node.as<MapNode>() ? instructionsOf(e.body, node) : kCostWorthKeeping;
    recomputed.insert_range(node.operands);
  }
  return cost >= kCostWorthKeeping;
}

/// Each sweep walks back from its roots, and stops at a costly value that an earlier one computed.
void SweepPlan::walk(Varies varies, const std::optional<Size> &keptLength) {
  DenseMap<NodeId, Sweep *> firstComputed;
  for (Sweep &sweep : sweeps) {
    SmallVector<bool> isNeeded(e.body.nodes.size());
    for (NodeId root : sweep.roots)
      isNeeded[root] = true;
    for (NodeId id = e.body.nodes.size(); id-- > 0;) {
      const Node &node = e.body.nodes[id];
      if (!isNeeded[id])
        continue;
      if (!varies(node)) {
        sweep.given.push_back(id);
        continue;
      }
      Sweep *first = firstComputed.try_emplace(id, &sweep).first->second;
      if (keptLength && first != &sweep && !kept.contains(id) && isWorthKeeping(id, varies)) {
        kept.try_emplace(id, e.scratch(*keptLength, registerType(node.type)));
        first->saved.push_back(id);
      }
      if (first != &sweep && kept.contains(id)) {
        sweep.restored.push_back(id);
        continue;
      }
      sweep.cost += node.as<MapNode>() ? instructionsOf(e.body, node) : 1;
      for (NodeId operand : node.operands)
        isNeeded[operand] = true;
    }
  }
}

void SweepPlan::exchangeKept(const Sweep &sweep, const Int &offset) const {
  for (NodeId id : sweep.restored)
    e.define(id, (kept.at(id) + offset).loadVector());
  for (NodeId id : sweep.saved)
    (kept.at(id) + offset).store(e.vector(id));
}

Share SweepPlan::shareOf(const Sweep &sweep, int64_t from, int64_t to) const {
  int64_t before = 0;
  int64_t total = 0;
  for (const Sweep &other : sweeps) {
    before += &other < &sweep ? other.cost : 0;
    total += other.cost;
  }
  int64_t first = 256 * (before + from) / total;
  return {first, 256 * (before + to) / total - first};
}

void Share::prefetch(ArrayRef<Pointer> starts, const Int &length, const Int &position,
                     const Int &count) const {
  for (const Pointer &start : starts)
    (start + (length * first + position * size) / 256).prefetch(ceilDiv(count * size, 256));
}

} // namespace opweld::codegen::cpu
