#include "codegen/cpu/PassPlan.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/Tuning.h"
#include "ir/MapKind.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

PassPlan::PassPlan(Emitter &e, Varies varies, const std::optional<Size> &keptLength,
                   bool storesApart)
    : e(e) {
  if (e.schedule.kind == ScheduleKind::Split || e.schedule.kind == ScheduleKind::Column)
    passes.push_back({Reductions::combinedLater(e)});
  for (unsigned count = passCount(e.body, e.schedule); passes.size() < count;)
    passes.push_back({Reductions::ofPass(e, passes.size())});
  if (storesApart && passes.size() > 1 && !passes.back().reductions.empty())
    passes.push_back({Reductions::ofPass(e, passes.size())});
  // Only the last pass stores, so an update in place cannot overwrite what a pass still needs.
  passes.back().stores = e.body.storesOver(e.body.allAxes());
  for (Pass &pass : passes)
    pass.roots = pass.reductions.operandsAnd(e.body.valuesOf(pass.stores));
  if (e.schedule.kind == ScheduleKind::RowColumn)
    passes.back().roots = Reductions::combinedLater(e).operandsAnd(passes.back().roots);
  walk(varies, keptLength);
}

bool PassPlan::isWorthKeeping(NodeId id, Varies varies) const {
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
      cost += 1;
      continue;
    }
    cost += node.as<MapNode>() ? instructionsOf(e.body, node) : kCostWorthKeeping;
    recomputed.insert_range(node.operands);
  }
  return cost >= kCostWorthKeeping;
}

/// Each pass walks back from its roots, and stops at a costly value that an earlier one computed.
void PassPlan::walk(Varies varies, const std::optional<Size> &keptLength) {
  DenseMap<NodeId, Pass *> firstComputed;
  for (Pass &pass : passes) {
    SmallVector<bool> isNeeded(e.body.nodes.size());
    for (NodeId root : pass.roots)
      isNeeded[root] = true;
    for (NodeId id = e.body.nodes.size(); id-- > 0;) {
      const Node &node = e.body.nodes[id];
      if (!isNeeded[id])
        continue;
      if (!varies(node)) {
        pass.given.push_back(id);
        continue;
      }
      Pass *first = firstComputed.try_emplace(id, &pass).first->second;
      if (keptLength && first != &pass && !kept.contains(id) && isWorthKeeping(id, varies)) {
        kept.try_emplace(id, e.scratch(*keptLength, registerType(node.type)));
        first->saved.push_back(id);
      }
      if (first != &pass && kept.contains(id)) {
        pass.restored.push_back(id);
        continue;
      }
      pass.cost += node.as<MapNode>() ? instructionsOf(e.body, node) : 1;
      for (NodeId operand : node.operands)
        isNeeded[operand] = true;
    }
  }
}

void PassPlan::exchangeKept(const Pass &pass, const Int &offset) const {
  for (NodeId id : pass.restored)
    e.define(id, (kept.at(id) + offset).loadVector());
  for (NodeId id : pass.saved)
    (kept.at(id) + offset).store(e.vector(id));
}

Share PassPlan::shareOf(const Pass &pass, int64_t from, int64_t to) const {
  int64_t before = 0;
  int64_t total = 0;
  for (const Pass &other : passes) {
    before += &other < &pass ? other.cost : 0;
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
