// Between real numbers and the integer codes that stand for them: x ≈ (code − zero_point)·scale.

#include "expanders/ElementTypes.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// The cast saturates. The quotient is rounded to the type of x first, as ONNX defines it.
Results quantizeLinear(OpCall &op) {
  auto [x, scale, zeroPoint] = op.inputs<3>();
  Type code = zeroPoint.element();
  if (isFloat(code) || isBool(code))
    return op.refuse("input 2 (zero_point) is {0}, but must be an integer", nameOf(code));
  Tensor steps = castTo(castTo(x / broadcast(scale, x.shape()), op.givenType(0)), x.element());
  Tensor origin = broadcast(castTo(zeroPoint, x.element()), x.shape());
  return {castTo(map(gk::MapKind::Round, {steps}) + origin, code)};
}

Results dequantizeLinear(OpCall &op) {
  auto [codes, scale] = op.inputs<2>();
  // Narrow codes and their differences are exact as floats. Wide ones are rounded only once.
  bool isWide = !isFloat(codes.element()) && codes.element().getIntOrFloatBitWidth() > 16;
  Tensor steps = isWide ? codes : castTo(codes, scale.element());
  if (op.inputs().size() > 2)
    steps = steps - broadcast(castTo(op.input(2), steps.element()), codes.shape());
  return {castTo(steps, scale.element()) * broadcast(scale, codes.shape())};
}

} // namespace

OpRows quantizationOps() {
  using enum Operand::Trait;
  return {
      {.names = {"QuantizeLinear"},
       .inputs = {{"x"}, {"scale"}, {"zero_point", OwnType}},
       .outputs = {{"codes", OwnType}},
       .formats = {kDefaultFormat},
       .expand = quantizeLinear,
       .summary = "x/scale, rounded to even, + zero_point; saturates to the type of zero_point"},
      {.names = {"DequantizeLinear"},
       .inputs = {{"codes", OwnType}, {"scale"}, {"zero_point", Optional | OwnType}},
       .mainInput = 1,
       .formats = {kDefaultFormat},
       .expand = dequantizeLinear,
       .summary = "(codes − zero_point)·scale"},
  };
}

} // namespace opweld::expanders
