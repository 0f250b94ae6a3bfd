#include "ir/Updates.h"

using namespace mlir;

namespace opweld::gk {

Value earlierVersion(Value value) {
  if (auto kernel = value.getDefiningOp<KernelOp>())
    value = kernel.getBody()->back().getOperand(cast<OpResult>(value).getResultNumber());
  auto update = value.getDefiningOp<UpdateOp>();
  return update ? stripReshapes(update.getTarget()) : Value();
}

Value firstVersion(Value value) {
  while (Value earlier = earlierVersion(value))
    value = earlier;
  return value;
}

DenseSet<Value> versionsOfInputs(func::FuncOp graph) {
  DenseSet<Value> versions;
  for (auto [result, value] : llvm::enumerate(returnOf(graph).getOperands())) {
    std::optional<unsigned> number = updatedArgument(graph, result);
    Value version = stripReshapes(value);
    if (!number || firstVersion(version) != graph.getArgument(*number))
      continue;
    for (; !isa<BlockArgument>(version); version = earlierVersion(version))
      versions.insert(version);
  }
  return versions;
}

DenseSet<Value> neededByEarlyChecks(func::FuncOp graph) {
  DenseSet<Value> needed;
  auto results = llvm::seq(graph.getNumResults());
  if (llvm::none_of(results, [&](unsigned k) { return updatedArgument(graph, k).has_value(); }))
    return needed;
  DenseSet<Value> late = versionsOfInputs(graph);
  auto isIn = [](const DenseSet<Value> &set) { return [&](Value x) { return set.contains(x); }; };
  for (Operation &op : graph.front())
    if (llvm::any_of(op.getOperands(), isIn(late)))
      late.insert_range(op.getResults());
  for (auto [result, value] : llvm::enumerate(returnOf(graph).getOperands()))
    if (messageOfCheck(graph, result) && !late.contains(value))
      needed.insert(value);
  for (Operation &op : llvm::reverse(graph.front()))
    if (llvm::any_of(op.getResults(), isIn(needed)))
      needed.insert_range(op.getOperands());
  return needed;
}

} // namespace opweld::gk
