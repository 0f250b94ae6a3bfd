// The primitives that store a value in an input.

#include "expanders/ops/Families.h"

namespace opweld::expanders {
namespace {

Results assign(OpCall &op) {
  auto [target, x] = op.inputs<2>();
  Tensor stored = broadcast(x, target.shape());
  op.update(0, stored);
  return {stored};
}

/// The same, but the result is the third input.
Results inplaceAssign(OpCall &op) {
  assign(op);
  return {op.input(2)};
}

} // namespace

OpRows assignmentPrimitives() {
  using enum Operand::Trait;
  return {
      {.names = {"Assign"},
       .kind = OpKind::Primitive,
       .inputs = {{"target", Updated | OrComplex}, {"x", OrComplex}},
       .expand = assign,
       .summary = "target ← x; the result is x"},
      {.names = {"InplaceAssign"},
       .kind = OpKind::Primitive,
       .inputs = {{"target", Updated | OrComplex}, {"x", OrComplex}, {"z", OrComplex}},
       .expand = inplaceAssign,
       .summary = "target ← x; the result is z"},
  };
}

} // namespace opweld::expanders
