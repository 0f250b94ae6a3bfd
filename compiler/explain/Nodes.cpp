#include "compiler/explain/Nodes.h"

#include "compiler/driver/Formatting.h"
#include "compiler/driver/Signature.h"
#include "expanders/ElementTypes.h"
#include "ir/Parameters.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
namespace {

using Kind = NodeReport::Kind;

std::string typeText(Value value) {
  return std::string(expanders::nameOf(elementOf(value))) + " " + toString(shapeOf(value));
}

class Tracer {
public:
  explicit Tracer(const ShownOps &shown) : shown(shown) {}

  std::vector<NodeReport> run(func::FuncOp graph);

private:
  size_t add(NodeReport node) {
    nodes.push_back(std::move(node));
    return nodes.size() - 1;
  }
  void connect(Value value, size_t user);
  bool dependsOn(Operation &op, size_t target) const;
  void addKernel(KernelOp kernel, size_t position);
  void addResults(func::FuncOp graph, const Signature &signature);
  void passThrough(Operation &op);

  const ShownOps &shown;
  std::vector<NodeReport> nodes;
  /// Scalar constants and the like have no node.
  DenseMap<Value, size_t> producers;
};

void Tracer::connect(Value value, size_t user) {
  auto producer = producers.find(value);
  if (producer != producers.end() && producer->second != user &&
      !llvm::is_contained(nodes[user].operands, producer->second))
    nodes[user].operands.push_back(producer->second);
}

/// Whether `op` needs the node `target` by way of another, so that joining it would close a cycle.
bool Tracer::dependsOn(Operation &op, size_t target) const {
  llvm::SetVector<size_t> reached;
  for (Value operand : op.getOperands())
    if (size_t producer = producers.lookup_or(operand, target); producer != target)
      reached.insert(producer);
  for (size_t k = 0; k < reached.size(); ++k)
    if (nodes[reached[k]].kernel == nodes[target].kernel)
      reached.insert_range(nodes[reached[k]].operands);
  return reached.contains(target);
}

void Tracer::passThrough(Operation &op) {
  if (op.getNumOperands() != op.getNumResults())
    return;
  for (auto [operand, result] : llvm::zip(op.getOperands(), op.getResults()))
    if (producers.contains(operand)) {
      size_t producer = producers.lookup(operand);
      producers[result] = producer;
    }
}

void Tracer::addKernel(KernelOp kernel, size_t position) {
  DenseMap<Location, size_t> nodeOfOrigin;
  for (Operation &op : kernel.getBody()->without_terminator()) {
    std::optional<ShownOps::Entry> shownAs = shown.entryOf(&op);
    if (!shownAs) {
      passThrough(op);
      continue;
    }
    const auto &[name, origin] = *shownAs;
    auto [entry, isNew] = nodeOfOrigin.try_emplace(op.getLoc());
    if (isNew || !origin || dependsOn(op, entry->second))
      entry->second = add({Kind::Op, name.str(),
                           origin ? origin->place.str() : typeText(op.getResult(0)), position});
    for (Value operand : op.getOperands())
      connect(operand, entry->second);
    producers[op.getResult(0)] = entry->second;
  }
  for (auto [result, value] :
       llvm::zip(kernel.getResults(), kernel.getBody()->getTerminator()->getOperands()))
    if (producers.contains(value)) {
      size_t producer = producers.lookup(value);
      producers[result] = producer;
    }
}

void Tracer::addResults(func::FuncOp graph, const Signature &signature) {
  auto output = signature.outputs.begin();
  for (auto [number, value] : llvm::enumerate(returnOf(graph).getOperands())) {
    if (std::optional<unsigned> argument = updatedArgument(graph, number))
      connect(value, add({Kind::Output, signature.inputs[*argument].name, "updated in place"}));
    else if (StringAttr message = messageOfCheck(graph, number))
      connect(value, add({Kind::Output, "check", message.str()}));
    else if (const OutputSpec &spec = *output++; spec.kind == OutputSpec::Kind::Placeholder)
      add({Kind::Output, spec.name, "never written"});
    else if (spec.kind == OutputSpec::Kind::Alias)
      connect(value, add({Kind::Output, spec.name, "is " + signature.inputs[spec.input].name}));
    else
      connect(value, add({Kind::Output, spec.name, typeText(spec)}));
  }
}

std::vector<NodeReport> Tracer::run(func::FuncOp graph) {
  Signature signature = signatureOf(graph);
  for (auto [argument, input] : llvm::zip(graph.getArguments(), signature.inputs))
    producers[argument] = add({Kind::Input, input.name, typeText(input)});
  for (BlockArgument parameter : graph.getArguments().drop_front(signature.inputs.size())) {
    auto name = graph.getArgAttrOfType<StringAttr>(parameter.getArgNumber(), kNameAttr);
    if (!parameter.use_empty())
      producers[parameter] =
          add({Kind::Constant, name ? name.str() : "prepared", typeText(parameter)});
  }
  size_t kernels = 0;
  for (Operation &op : graph.front()) {
    if (auto kernel = dyn_cast<KernelOp>(op))
      addKernel(kernel, kernels++);
    else if (isa<ConstantOp>(op))
      producers[op.getResult(0)] = add({Kind::Constant, "constant", typeText(op.getResult(0))});
    else
      passThrough(op);
  }
  addResults(graph, signature);
  return std::move(nodes);
}

} // namespace

std::vector<NodeReport> nodesOf(func::FuncOp graph, const ShownOps &shown) {
  return Tracer(shown).run(graph);
}

} // namespace opweld
