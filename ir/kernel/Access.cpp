#include "ir/kernel/Access.h"

namespace opweld::gk {

llvm::SmallVector<Digit, 2> digitsOf(const Body &body, const Index &index,
                                     llvm::ArrayRef<Axis> axes) {
  llvm::SmallVector<Digit, 2> digits;
  for (Axis axis : llvm::reverse(axes)) {
    Size stride = index.strideOf(axis);
    if (!digits.empty() && stride == digits.back().stride * digits.back().extent)
      digits.back().extent *= body.extents[axis];
    else
      digits.push_back({body.extents[axis], stride});
  }
  return digits;
}

Access classify(const Body &body, const Index &index, llvm::ArrayRef<Axis> axes, int64_t lanes) {
  using enum Access::Pattern;
  for (const Index::Term &term : index.nodes)
    if (body.nodes[term.id].axes & setOf(axes))
      return {Scattered};
  llvm::SmallVector<Digit, 2> digits = digitsOf(body, index, axes);
  if (digits.empty())
    return {Uniform};
  const Digit &lowest = digits.front();
  bool isPiecewise = digits.size() > 1;
  if ((isPiecewise && !lowest.extent.exactDiv(lanes)) || (lowest.stride != 0 && lowest.stride != 1))
    return {Scattered};
  // Lanes that share an address may still differ in whether it is valid.
  if (lowest.stride == 0 && index.guard && (body.nodes[*index.guard].axes & setOf(axes)))
    return {Scattered};
  return {lowest.stride == 0 ? Uniform : Contiguous, isPiecewise};
}

void forEachAccess(const Body &body, AxisSet axes,
                   llvm::function_ref<void(const Index &, mlir::Type)> visit) {
  for (const Node &node : body.nodes)
    if (const auto *load = node.as<LoadNode>(); load && (node.axes & axes))
      visit(load->index, node.type);
  for (const Store &store : body.stores)
    if (setOf(store.layout) & axes)
      visit(store.index, body.nodes[store.value].type);
}

} // namespace opweld::gk
