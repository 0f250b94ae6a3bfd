// The back ends share code between stages of equal text, so nothing may be left out of it.

#include "ir/kernel/Printer.h"

#include "ir/Graph.h"

#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace opweld::gk {
namespace {

/// Such as "768*a0 + a1 + 2 if %4".
std::string toString(const Index &index) {
  SmallVector<std::string> terms;
  for (auto [prefix, list] : {std::pair("a", &index.axes), {"%", &index.nodes}})
    for (const auto &[id, stride] : *list) {
      std::string factor = stride.str();
      if (StringRef(factor).contains(' '))
        factor.insert(0, "(").append(")");
      terms.push_back((stride == 1 ? "" : factor + '*') + prefix + std::to_string(id));
    }
  if (index.offset != 0 || terms.empty())
    terms.push_back(index.offset.str());
  return llvm::join(terms, " + ") + (index.guard ? " if %" + std::to_string(*index.guard) : "");
}

/// Finding the decimal digits takes longer than all the rest.
enum class Floats : uint8_t { Decimal, Bits };

class StagePrinter {
public:
  /// `names` has one for each input of the body, and then for each store.
  StagePrinter(raw_ostream &out, const Stage &stage, SmallVector<std::string> names, Floats floats)
      : out(out), stage(stage), names(std::move(names)), floats(floats),
        state(stage.body.nodes.front().type.getContext()) {}

  void printLoop(StringRef name, const AxisList &axes);
  void printTitle();
  void printBody();

private:
  void printAxes(const AxisList &axes) {
    llvm::interleaveComma(axes, out << '(', [&](Axis axis) { out << 'a' << axis; });
    out << ')';
  }
  void printOperands(const Node &node) {
    llvm::interleaveComma(node.operands, out << ' ', [&](NodeId id) { out << '%' << id; });
  }

  void printOp(const Node &, const ConstantNode &op) {
    out << "constant ";
    if (auto real = dyn_cast<FloatAttr>(op.value); real && floats == Floats::Bits)
      out.write_hex(real.getValue().bitcastToAPInt().getZExtValue());
    else
      op.value.print(out, state, /*elideType=*/true);
  }
  void printOp(const Node &, const LoadNode &op) {
    out << "load " << names[op.input] << '[' << toString(op.index) << ']';
  }
  void printOp(const Node &node, const MapNode &op) {
    out << stringifyMapKind(op.kind);
    printOperands(node);
  }
  void printOp(const Node &, const IndexNode &op);
  void printOp(const Node &node, const ReduceNode &op);
  void printOp(const Node &node, const SerialNode &op);

  raw_ostream &out;
  const Stage &stage;
  SmallVector<std::string> names;
  Floats floats;
  AsmState state;
};

void StagePrinter::printLoop(StringRef name, const AxisList &axes) {
  if (axes.empty())
    return;
  llvm::interleaveComma(axes, out << name << ' ', [&](Axis axis) {
    out << 'a' << axis << " < " << stage.body.extents[axis].str();
  });
  out << '\n';
}

void StagePrinter::printOp(const Node &, const IndexNode &op) {
  constexpr std::array kNames{"index", "quotient", "remainder", "in_range"};
  out << kNames[llvm::to_underlying(op.part)] << ' ' << toString(op.index);
  if (op.part != IndexNode::Part::Whole)
    out << ", " << op.divisor.str();
}

void StagePrinter::printOp(const Node &node, const ReduceNode &op) {
  out << (node.operands.size() == 2 ? "dot" : "reduce " + stringifyReduceKind(op.kind).str());
  printOperands(node);
  out << " over ";
  printAxes(op.axes.reduced);
  out << " of ";
  printAxes(op.axes.all);
  out << (stage.schedule.isCombinedLater(op.axes) ? ", combined later" : "");
}

void StagePrinter::printOp(const Node &node, const SerialNode &op) {
  if (op.op == BodyKind::Scan)
    out << "scan" << (op.kind == ReduceKind::Sum ? "" : " " + stringifyReduceKind(op.kind).str())
        << (op.isExclusive ? " exclusive" : "") << (op.isReversed ? " reverse" : "")
        << (op.isLogarithmic ? " logarithmic" : "");
  else if (op.op == BodyKind::Scatter)
    out << "scatter " << stringifyReduceKind(op.kind);
  else
    out << (op.op == BodyKind::Segment ? "segment_sum" : "top_k");
  printOperands(node);
}

void StagePrinter::printTitle() {
  const auto &[scheduler, body, schedule, results] = stage;
  out << "  stage " << scheduler->name;
  if (unsigned sweeps = sweepCount(body, schedule); sweeps > 1 && !body.reductions().empty())
    out << ", " << sweeps << " sweeps";
  out << '\n';
}

void StagePrinter::printBody() {
  const auto &[scheduler, body, schedule, results] = stage;
  printLoop("    middle", schedule.middle);
  printLoop("    inner", schedule.inner);
  printLoop("    depth", schedule.depth);
  for (NodeId id : body.serials())
    printLoop("    results", body.nodes[id].as<SerialNode>()->axes.results);
  for (auto [id, node] : llvm::enumerate(body.nodes)) {
    out << "    %" << id << " = ";
    std::visit([&](const auto &op) { printOp(node, op); }, node.op);
    node.type.print(out << " : ", state);
    out << '\n';
  }
  for (auto [number, store] : llvm::enumerate(body.stores))
    out << "    store %" << store.value << " to " << names[body.inputs.size() + number] << '['
        << toString(store.index) << "]\n";
}

std::string placeOf(Value tensor) {
  if (auto argument = dyn_cast<BlockArgument>(tensor))
    return "input " + std::to_string(argument.getArgNumber());
  BufferAttr buffer = bufferOf(tensor);
  return buffer ? stringifyBufferKind(buffer.getKind()).str() + ' ' + buffer.getPosition().str()
                : "constant";
}

void printStages(raw_ostream &out, const Kernel &kernel, Floats floats) {
  SmallVector<Value> handovers;
  auto nameOf = [&](Value tensor) {
    auto numbered = [&](StringRef prefix, ArrayRef<Value> list) {
      return prefix.str() + std::to_string(llvm::find(list, tensor) - list.begin());
    };
    if (llvm::is_contained(kernel.inputs, tensor))
      return numbered("in", kernel.inputs);
    if (llvm::is_contained(kernel.stored, tensor))
      return numbered("out", kernel.stored);
    if (!llvm::is_contained(handovers, tensor))
      handovers.push_back(tensor);
    return numbered("handover", handovers);
  };
  bool isStaged = kernel.stages.size() > 1;
  if (isStaged)
    out << "  blocks of " << kernel.rows.rowsPerBatch.str() << " rows in "
        << kernel.rows.batches.str() << " batches\n";
  for (const Stage &stage : kernel.stages) {
    StagePrinter printer(
        out, stage,
        llvm::map_to_vector(llvm::concat<const Value>(stage.body.inputs, stage.results), nameOf),
        floats);
    if (!isStaged)
      printer.printLoop("  outer", stage.schedule.outer);
    printer.printTitle();
    if (isStaged)
      printer.printLoop("    outer", stage.schedule.outer);
    printer.printBody();
  }
}

} // namespace

void print(raw_ostream &out, const Kernels &kernels) {
  for (const Kernel &kernel : kernels.all()) {
    out << "kernel " << kernel.op.getId() << " in launch " << kernel.firstLaunch();
    if (kernel.hasCombiningStep())
      out << ", combined in launch " << kernel.lastLaunch();
    out << '\n';
    for (auto [number, input] : llvm::enumerate(kernel.inputs))
      out << "  in" << number << " = " << placeOf(input) << '\n';
    for (OpResult result : kernel.op.getResults())
      out << "  out" << result.getResultNumber() << " = " << placeOf(result) << '\n';
    printStages(out, kernel, Floats::Decimal);
  }
}

std::string toString(const Kernel &kernel) {
  std::string text;
  llvm::raw_string_ostream out(text);
  printStages(out, kernel, Floats::Bits);
  return text;
}

std::string toString(const Stage &stage) {
  return toString(Kernel{{}, {stage}, {}, stage.body.inputs, stage.results});
}

} // namespace opweld::gk
