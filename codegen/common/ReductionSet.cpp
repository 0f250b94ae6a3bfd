#include "codegen/common/ReductionSet.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen {

ReductionSet::ReductionSet(Builder &b, const Body &body, const Schedule &schedule,
                           std::optional<unsigned> sweep)
    : b(b), body(body) {
  SmallVector<unsigned> before = sweepsBefore(body, schedule);
  for (NodeId id : body.reductions())
    if (schedule.isCombinedLater(body.axesOfReduction(id)) ? !sweep : sweep == before[id] - 1)
      ids.push_back(id);
}

Values ReductionSet::map(llvm::function_ref<Value(const Accumulator &, size_t)> function) const {
  Values values;
  for (auto [k, id] : llvm::enumerate(ids))
    values.push_back(function(Accumulator(b, body.nodes[id]), k));
  return values;
}

SmallVector<NodeId> ReductionSet::operandsAnd(ArrayRef<NodeId> others) const {
  SmallVector<NodeId> operands =
      llvm::map_to_vector(ids, [&](NodeId id) { return body.nodes[id].operands.front(); });
  llvm::append_range(operands, others);
  return operands;
}

} // namespace opweld::codegen
