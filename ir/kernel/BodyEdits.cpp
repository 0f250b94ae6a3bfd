#include "ir/kernel/BodyEdits.h"

namespace opweld::gk {

static Index *indexOf(Node &node) {
  if (auto *load = std::get_if<LoadNode>(&node.op))
    return &load->index;
  auto *computed = std::get_if<IndexNode>(&node.op);
  return computed ? &computed->index : nullptr;
}

NodeId append(Body &body, Node node) {
  if (const Index *index = indexOf(node)) {
    for (const Index::Term &term : index->axes)
      node.axes |= setOf(term.id);
    for (const Index::Term &term : index->nodes)
      node.operands.push_back(term.id);
    if (index->guard)
      node.operands.push_back(*index->guard);
  }
  if (!node.as<ReduceNode>() && !node.as<SerialNode>())
    for (NodeId operand : node.operands)
      node.axes |= body.nodes[operand].axes;
  body.nodes.push_back(std::move(node));
  return body.nodes.size() - 1;
}

Body narrowed(Body body, Axis axis, const Size &begin, const Size &length) {
  auto shift = [&](Index &index) { index.offset += index.strideOf(axis) * begin; };
  for (Node &node : body.nodes)
    if (Index *index = indexOf(node))
      shift(*index);
  for (Store &store : body.stores)
    shift(store.index);
  body.extents[axis] = length;
  return body;
}

} // namespace opweld::gk
