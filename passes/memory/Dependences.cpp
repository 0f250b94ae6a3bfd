#include "passes/memory/Dependences.h"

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
  for (KernelOp kernel : graph.getOps<KernelOp>())
    for (OpResult result : kernel.getResults())
      if (BufferAttr buffer = bufferOf(result); buffer && buffer.getKind() == BufferKind::Input)
        addUpdate(kernel, graph.getArgument(buffer.getPosition().constant()));
}

void Dependences::addUpdate(KernelOp writer, Value argument) {
  for (KernelOp reader : readersOf(argument))
    if (reader != writer)
      successors[reader].push_back(writer);
}

bool Dependences::isReadAfter(KernelOp writer, Value argument) const {
  SmallPtrSet<Operation *, 8> others(llvm::from_range, readersOf(argument));
  others.erase(writer);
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
