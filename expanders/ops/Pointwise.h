// The rows of pointwise functions and of their gradients, which all look alike.

#ifndef OPWELD_EXPANDERS_OPS_POINTWISE_H
#define OPWELD_EXPANDERS_OPS_POINTWISE_H

#include "expanders/OpCall.h"

namespace opweld::expanders {

inline OpRow functionRow(std::vector<llvm::StringRef> names, Results (*expand)(OpCall &),
                         llvm::StringRef summary, std::vector<Attr> attrs = {}) {
  return {.names = std::move(names),
          .inputs = {{"x"}},
          .attrs = std::move(attrs),
          .expand = expand,
          .summary = summary};
}

/// `row`, whose input may now be complex.
inline OpRow orComplex(OpRow row) {
  row.inputs.front().traits |= Operand::OrComplex;
  return row;
}

inline OpRow gradientRow(std::vector<llvm::StringRef> names, std::vector<Operand> inputs,
                         Results (*expand)(OpCall &), llvm::StringRef summary,
                         std::vector<Attr> attrs = {}) {
  OpRow row = functionRow(std::move(names), expand, summary, std::move(attrs));
  row.inputs = std::move(inputs);
  row.outputs = {{"dx"}};
  return row;
}

/// The expander of an op that is `Function` of its one input.
template <Tensor (*Function)(Tensor)>
Results ofInput(OpCall &op) {
  return {Function(op.input(0))};
}

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPS_POINTWISE_H
