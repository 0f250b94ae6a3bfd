// The conjugate and the angle. The other functions of complex numbers share rows with real ones.

#include "expanders/ComplexFunctions.h"
#include "expanders/ElementTypes.h"
#include "expanders/ops/Families.h"

namespace opweld::expanders {
namespace {

Results conjugate(OpCall &op) {
  Tensor z = op.input(0);
  return {z.isComplex() ? makeComplex(realPart(z), -imaginaryPart(z)) : z};
}

Results angle(OpCall &op) { return {castTo(angleOf(op.input(0)), partOf(op.givenType(0)))}; }

} // namespace

OpRows complexFunctionOps() {
  using enum Operand::Trait;
  return {
      {.names = {"Conj"},
       .inputs = {{"x", OwnType | OrComplex}},
       .types = gk::Domain::Any,
       .expand = conjugate,
       .summary = "x with its imaginary part negated"},
      {.names = {"Angle"},
       .inputs = {{"x", OrComplex}},
       .outputs = {{"y", OwnType}},
       .expand = angle,
       .summary = "The real angle of x, from −π to π"},
  };
}

} // namespace opweld::expanders
