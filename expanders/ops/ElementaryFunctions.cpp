// The rest of C's elementary functions, beside those that are primitives.

#include "expanders/ComplexFunctions.h"
#include "expanders/ElementTypes.h"
#include "expanders/Elementary.h"
#include "expanders/ops/Families.h"
#include "expanders/ops/Pointwise.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

using enum gk::MapKind;

template <gk::MapKind Kind>
Tensor mapped(Tensor x) {
  return map(Kind, x);
}

template <Tensor (*Real)(Tensor), Tensor (*Complex)(Tensor)>
OpRow twofoldRow(StringRef name, StringRef summary) {
  auto expand = [](OpCall &op) {
    Tensor x = op.input(0);
    return Results{x.isComplex() ? Complex(x) : Real(x)};
  };
  return orComplex(functionRow({name}, expand, summary));
}

/// Integers are whole already.
template <Tensor (*Round)(Tensor)>
OpRow roundingRow(StringRef name, StringRef summary) {
  auto expand = [](OpCall &op) {
    Tensor x = op.input(0);
    return Results{isFloat(x.element()) ? Round(x) : x};
  };
  OpRow row = functionRow({name}, expand, summary);
  row.types = gk::Domain::Number;
  return row;
}

/// The bits of a float that is not zero count up as it moves away from zero.
Results nextAfter(OpCall &op) {
  Type element = op.givenType(0);
  Tensor x = castTo(op.input(0), element);
  Tensor y = castTo(op.input(1), element);
  x = broadcast(x, commonShape(x.shape(), y.shape()));
  Tensor bits = bitcast(x, op.builder.ops.getIntegerType(element.getIntOrFloatBitWidth()));
  Tensor movesOut = equal(x < y, 0 < x);
  Tensor neighbour = bitcast(select(movesOut, bits + 1, bits - 1), element);
  double least =
      APFloat::getSmallest(cast<FloatType>(element).getFloatSemantics()).convertToDouble();
  Tensor fromZero = select(y < 0, -least, op.builder.scalar(least, element));
  Tensor next = select(equal(x, 0), fromZero, neighbour);
  Tensor differ = map(Or, {x < y, y < x});
  return {select(differ, next, select(map(IsNan, x), x, y))};
}

} // namespace

OpRows elementaryFunctionOps() {
  return {
      roundingRow<roundUp>("Ceil", "⌈x⌉"),
      roundingRow<roundTowardZero>("Trunc", "x, rounded toward zero"),
      orComplex(functionRow({"Log1p"}, ofInput<log1p>, "ln(1 + x)")),
      functionRow({"Log2"}, ofInput<mapped<Log2>>, "log₂ x"),
      functionRow({"Log10"}, ofInput<mapped<Log10>>, "log₁₀ x"),
      twofoldRow<tangent, complexTan>("Tan", "tan x"),
      twofoldRow<hyperbolicSine, complexSinh>("Sinh", "sinh x"),
      twofoldRow<hyperbolicCosine, complexCosh>("Cosh", "cosh x"),
      twofoldRow<inverseHyperbolicTangent, complexAtanh>("Atanh", "artanh x"),
      functionRow({"Cbrt"}, ofInput<cubeRoot>, "∛x"),
      {.names = {"NextAfter"},
       .inputs = {{"x"}, {"y"}},
       .outputs = {{"result"}},
       .expand = nextAfter,
       .summary = "The float next to x in the direction of y"},
  };
}

} // namespace opweld::expanders
