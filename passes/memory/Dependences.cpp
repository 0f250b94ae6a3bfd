#include "passes/memory/Dependences.h"

#include "ir/Updates.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {

Dependences::Dependences(func::FuncOp graph) {
  for (KernelOp kernel : graph.getOps<KernelOp>()) {
    llvm::SmallSetVector<Value, 8> inputs;
    for (Operation &op : *kernel.getBody())
      for (Value operand : op.getOperands())
        if (operand.getParentBlock() != kernel.getBody())
          inputs.insert(stripViews(operand));
    for (Value input : inputs) {
      readers[input].push_back(kernel);
      if (auto producer = input.getDefiningOp<KernelOp>())
        successors[producer].push_back(kernel);
    }
  }
  findEarlyChecks(graph);
  // What each argument's memory holds after the updates that are made in it.
  SmallVector<Value> held(graph.getArguments());
  for (KernelOp kernel : graph.getOps<KernelOp>())
    if (Value target = earlierVersion(kernel.getResult(0)); target && kernel.getBuffers()) {
      addUpdate(kernel, target);
      if (auto argument = dyn_cast<BlockArgument>(firstVersion(target)))
        held[argument.getArgNumber()] = kernel.getResult(0);
    }
  for (KernelOp kernel : graph.getOps<KernelOp>())
    for (OpResult result : kernel.getResults())
      if (BufferAttr buffer = bufferOf(result);
          buffer && buffer.getKind() == BufferKind::Input && !earlierVersion(result))
        addUpdate(kernel, held[buffer.getPosition().constant()]);
}

void Dependences::findEarlyChecks(func::FuncOp graph) {
  llvm::SetVector<KernelOp> late;
  for (KernelOp kernel : graph.getOps<KernelOp>())
    if (isa<BlockArgument>(firstVersion(kernel.getResult(0))))
      late.insert(kernel);
  for (size_t next = 0; next < late.size(); ++next) // NOLINT(modernize-loop-convert): it grows.
    late.insert_range(successorsOf(late[next]));
  for (auto [result, value] : llvm::enumerate(returnOf(graph).getOperands()))
    if (auto kernel = stripReshapes(value).getDefiningOp<KernelOp>();
        kernel && messageOfCheck(graph, result) && !late.contains(kernel))
      earlyChecks.push_back(kernel);
}

ArrayRef<KernelOp> Dependences::checksBefore(Value tensor) const {
  return isa<BlockArgument>(firstVersion(tensor)) ? ArrayRef(earlyChecks) : ArrayRef<KernelOp>();
}

void Dependences::addUpdate(KernelOp writer, Value tensor) {
  for (KernelOp earlier : llvm::concat<const KernelOp>(readersOf(tensor), checksBefore(tensor)))
    if (earlier != writer)
      successors[earlier].push_back(writer);
}

bool Dependences::isReadAfter(KernelOp writer, Value tensor) const {
  SmallPtrSet<Operation *, 8> others(llvm::from_range, readersOf(tensor));
  others.erase(writer);
  others.insert_range(checksBefore(tensor));
  if (others.contains(writer))
    return true;
  llvm::SmallSetVector<KernelOp, 16> reached;
  reached.insert(writer);
  for (size_t next = 0; next < reached.size() && !others.empty(); ++next)
    for (KernelOp successor : successorsOf(reached[next])) {
      if (others.contains(successor))
        return true;
      reached.insert(successor);
    }
  return false;
}

ArrayRef<KernelOp> Dependences::readersOf(Value tensor) const {
  auto found = readers.find(tensor);
  return found == readers.end() ? ArrayRef<KernelOp>() : found->second;
}

ArrayRef<KernelOp> Dependences::successorsOf(KernelOp kernel) const {
  auto found = successors.find(kernel);
  return found == successors.end() ? ArrayRef<KernelOp>() : found->second;
}

} // namespace opweld
