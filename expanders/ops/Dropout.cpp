// Dropout, with its random numbers as an input.

#include "expanders/ElementTypes.h"
#include "expanders/ops/Families.h"

namespace opweld::expanders {
namespace {

/// The comparison is in float32, since a rounded probability would shift the rate.
Results dropout(OpCall &op) {
  auto [x, uniform] = op.inputs<2>();
  if (!isFloat(uniform.element()))
    return op.refuse("input 1 (uniform) is {0}, but must be floating-point",
                     nameOf(uniform.element()));
  double probability = op.probability("keep_prob");
  Tensor mask = castTo(castTo(uniform, op.builder.ops.getF32Type()) <= probability, x.element());
  return {x * mask / probability, mask};
}

Results dropoutGrad(OpCall &op) {
  auto [dy, mask] = op.inputs<2>();
  return {dy * mask / op.probability("keep_prob")};
}

} // namespace

OpRows dropoutOps() {
  const Attr keepProb = {"keep_prob", AttrType::Real};
  return {
      {.names = {"GkDropout"},
       .inputs = {{"x"}, {"uniform", Operand::OwnType}},
       .attrs = {keepProb},
       .outputs = {{"y"}, {"mask"}},
       .expand = dropout,
       .summary = "y = x·mask/keep_prob, where mask is 1 for uniform ≤ keep_prob, else 0"},
      {.names = {"DropoutGrad"},
       .inputs = {{"dy"}, {"mask"}},
       .attrs = {keepProb},
       .outputs = {{"dx"}},
       .expand = dropoutGrad,
       .summary = "dy·mask/keep_prob"},
  };
}

} // namespace opweld::expanders
