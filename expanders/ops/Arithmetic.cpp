// Pointwise arithmetic.

#include "expanders/ops/Families.h"

namespace opweld::expanders {
namespace {

Results addN(OpCall &op) { return {addAll(op.inputs())}; }

Results squareOp(OpCall &op) { return {square(op.input(0))}; }

} // namespace

OpRows arithmeticOps() {
  using enum Operand::Trait;
  return {
      {.names = {"AddN"},
       .inputs = {{"x1"}, {"x2", Variadic | SameShape}},
       .types = gk::Domain::Number,
       .expand = addN},
      {.names = {"Square"}, .inputs = {{"x"}}, .types = gk::Domain::Number, .expand = squareOp},
  };
}

} // namespace opweld::expanders
