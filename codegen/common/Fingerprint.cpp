#include "codegen/common/Fingerprint.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen {
namespace {

struct Writer {
  void operator()(ArrayRef<unsigned> ids) { llvm::interleaveComma(ids, out << '['); }
  void operator()(const Index &index) {
    out << '(' << index.offset.str();
    for (const Index::Term &term : index.axes)
      out << 'a' << term.id << '*' << term.stride.str();
    for (const Index::Term &term : index.nodes)
      out << 'n' << term.id << '*' << term.stride.str();
    if (index.guard)
      out << 'g' << *index.guard;
  }
  void operator()(const ConstantNode &node) { out << node.value.getAsOpaquePointer(); }
  void operator()(const IndexNode &node) {
    (*this)(node.index);
    out << '/' << static_cast<int>(node.part) << ':' << node.divisor.str();
  }
  void operator()(const LoadNode &node) {
    out << node.input;
    (*this)(node.index);
  }
  void operator()(const MapNode &node) { out << node.kind; }
  void operator()(const ReduceNode &node) {
    out << node.kind;
    for (const AxisList *axes : {&node.axes.all, &node.axes.reduced, &node.axes.run})
      (*this)(*axes);
  }

  void operator()(const SerialNode &node) {
    out << node.kind << node.isExclusive << node.isReversed;
    (*this)(node.axes.results);
  }

  llvm::raw_ostream &out;
};

} // namespace

std::string fingerprintOf(const ScheduledBody &kernel) {
  const auto &[body, schedule] = kernel;
  std::string text;
  llvm::raw_string_ostream out(text);
  Writer write{out};
  out << toString(body.extents) << schedule.kind << body.inputs.size();
  for (const AxisList *axes : {&schedule.outer, &schedule.middle, &schedule.inner})
    write(*axes);
  for (const Node &node : body.nodes) {
    out << ';' << node.op.index() << ':' << node.type.getAsOpaquePointer() << ':';
    std::visit(write, node.op);
    write(node.operands);
  }
  for (const Store &store : body.stores) {
    out << '>' << store.value;
    write(store.index);
  }
  return text;
}

bool isFlat(const Body &body) {
  return body.extents.size() == 1 && llvm::all_of(body.nodes, [](const Node &node) {
           const auto *load = node.as<LoadNode>();
           return !node.as<IndexNode>() && !node.as<SerialNode>() &&
                  (!load || load->index == Index() || load->index == Index{0, {{0, 1}}});
         });
}

} // namespace opweld::codegen
