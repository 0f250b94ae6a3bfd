#include "ir/kernel/Schedule.h"

#include "ir/kernel/Access.h"

using namespace mlir;

namespace opweld::gk {

bool isTransposed(const Body &body, const Schedule &schedule, const Index &index) {
  if (!schedule.transposes || !index.nodes.empty() || index.guard)
    return false;
  SmallVector<Digit, 2> across = digitsOf(body, index, schedule.middle);
  return across.size() == 1 && across.front().stride == 1 &&
         index.strideOf(schedule.inner.back()) != 0;
}

SmallVector<unsigned> sweepsBefore(const Body &body, const Schedule &schedule) {
  SmallVector<unsigned> sweeps(body.nodes.size());
  for (auto [id, node] : llvm::enumerate(body.nodes)) {
    for (NodeId operand : node.operands)
      sweeps[id] = std::max(sweeps[id], sweeps[operand]);
    if (const auto *reduction = node.as<ReduceNode>())
      sweeps[id] += !schedule.isCombinedLater(reduction->axes);
  }
  return sweeps;
}

unsigned sweepCount(const Body &body, const Schedule &schedule) {
  SmallVector<unsigned> before = sweepsBefore(body, schedule);
  unsigned last = 0;
  for (NodeId id : body.reductions())
    last = std::max(last, before[body.nodes[id].operands.front()]);
  for (const Store &store : body.stores)
    if (setOf(store.layout) == body.allAxes())
      last = std::max(last, before[store.value]);
  return last + 1;
}

} // namespace opweld::gk
