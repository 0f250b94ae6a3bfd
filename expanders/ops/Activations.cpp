// Pointwise activation functions and their gradients.

#include "expanders/ops/Families.h"

#include <numbers>

using namespace mlir;
using std::numbers::log2e;

namespace opweld::expanders {
namespace {

/// GeLU is x·σ(t) with t = x(a + bx²). These are a = 2√(2/π) and b.
constexpr double kGeluLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluCubic = kGeluLinear * 0.044715;
/// From this x² on, e^−|t| is zero even in float64.
constexpr double kGeluSaturated = 900;
constexpr double kFastGeluSlope = 1.702;

/// The derivative of x·σ(t), σ(t) + σ(t)σ(−t)·x·t′, where t has the sign of x. With e = e^−|t| ≤ 1,
/// the two sigmoids are 1/(1 + e) and e/(1 + e), so neither tail cancels or overflows.
Tensor gateSlope(Tensor x, Tensor e, Tensor slopeOfT) {
  Tensor upper = 1 / (1 + e);
  Tensor lower = e * upper;
  Tensor gate = select(x < 0, lower, upper);
  return fma(upper * lower * x, slopeOfT, gate);
}

/// x / (1 + e^−t). Where e^−t overflows, the quotient is the right limit, zero.
Results gelu(OpCall &op) {
  Tensor x = op.input(0);
  return {x / (1 + exp2(x * fma(square(x), -kGeluCubic * log2e, -kGeluLinear * log2e)))};
}

/// Capping x² keeps t′ finite where e is zero.
Results geluGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  Tensor squared = minimum(square(x), kGeluSaturated);
  Tensor magnitude = abs(x);
  Tensor e = exp2(magnitude * fma(squared, -kGeluCubic * log2e, -kGeluLinear * log2e));
  return {dy * gateSlope(x, e, fma(squared, 3 * kGeluCubic, kGeluLinear))};
}

Results fastGelu(OpCall &op) {
  Tensor x = op.input(0);
  return {x / (1 + exp2(x * (-kFastGeluSlope * log2e)))};
}

Results fastGeluGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  return {dy * gateSlope(x, exp2(abs(x) * (-kFastGeluSlope * log2e)), kFastGeluSlope)};
}

/// e^−x. A result of 16 bits does not feel the rounding of an exponent that is scaled first.
Tensor decay(const OpCall &op, Tensor x) {
  return gk::byteWidth(op.givenType(0)) == 2 ? exp2(x * -log2e) : exp(-x);
}

/// x·σ(x) = x / (1 + e^−x).
Results silu(OpCall &op) {
  Tensor x = op.input(0);
  return {x / (1 + decay(op, x))};
}

Results siluGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  return {dy * gateSlope(x, decay(op, abs(x)), 1)};
}

Results relu(OpCall &op) { return {maximum(op.input(0), 0)}; }

/// A select, since a product with a mask would turn a masked infinity into NaN.
Results reluGrad(OpCall &op) {
  auto [dy, y] = op.inputs<2>();
  return {select(0 < y, dy, 0)};
}

Results sigmoidOp(OpCall &op) { return {1 / (1 + decay(op, op.input(0)))}; }

Results sigmoidGrad(OpCall &op) {
  auto [y, dy] = op.inputs<2>();
  Tensor slope = y * (1 - y);
  return {dy * slope};
}

Results tanhGrad(OpCall &op) {
  auto [y, dy] = op.inputs<2>();
  return {dy * fma(-y, y, 1)};
}

/// max(x, 0) + ln(1 + e^−|x|), in which nothing overflows.
Results softplus(OpCall &op) {
  Tensor x = op.input(0);
  Tensor tail = log1p(exp(-abs(x)));
  return {maximum(x, 0) + tail};
}

Results softplusGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  return {dy * sigmoid(x)};
}

Results softsign(OpCall &op) {
  Tensor x = op.input(0);
  return {x / (1 + abs(x))};
}

Tensor hardGate(Tensor x) { return minimum(maximum((x + 3) / 6, 0), 1); }

Results hardSigmoid(OpCall &op) { return {hardGate(op.input(0))}; }

Results hardSigmoidGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  Tensor isInside = abs(x) < 3;
  return {select(isInside, dy / 6, 0)};
}

Results hardSwish(OpCall &op) { return {op.input(0) * hardGate(op.input(0))}; }

Results hardSwishGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  Tensor inside = dy * (fma(x, 2, 3) / 6);
  Tensor fromBelow = select(3 <= x, dy, inside);
  return {select(x <= -3, 0, fromBelow)};
}

OpRow function(std::vector<StringRef> names, Results (*expand)(OpCall &), StringRef summary) {
  return {.names = std::move(names), .inputs = {{"x"}}, .expand = expand, .summary = summary};
}

OpRow gradient(std::vector<StringRef> names, std::vector<Operand> inputs,
               Results (*expand)(OpCall &), StringRef summary) {
  return {.names = std::move(names),
          .inputs = std::move(inputs),
          .outputs = {{"dx"}},
          .expand = expand,
          .summary = summary};
}

} // namespace

OpRows activationOps() {
  const std::vector<Operand> dyAndX = {{"dy"}, {"x"}};
  const std::vector<Operand> yAndDy = {{"y"}, {"dy"}};
  return {
      function({"GeLU", "Gelu"}, gelu, "x/2·(1 + tanh(√(2/π)(x + 0.044715x³)))"),
      gradient({"GeLUGrad", "GeluGrad"}, {{"dy"}, {"x"}, {"y", Operand::Unused}}, geluGrad,
               "dy·GeLU′(x)"),
      function({"FastGeLU", "FastGelu"}, fastGelu, "x·σ(1.702x)"),
      gradient({"FastGeLUGrad", "FastGeluGrad"}, dyAndX, fastGeluGrad, "dy·FastGeLU′(x)"),
      function({"SiLU"}, silu, "x·σ(x)"),
      gradient({"SiLUGrad"}, dyAndX, siluGrad, "dy·SiLU′(x)"),
      {.names = {"ReLU", "Relu"},
       .inputs = {{"x"}},
       .types = gk::Domain::Number,
       .expand = relu,
       .summary = "max(x, 0), which keeps a NaN"},
      gradient({"ReluGrad", "ReLUGrad"}, {{"dy"}, {"y"}}, reluGrad, "dy where y > 0, else 0"),
      function({"Sigmoid"}, sigmoidOp, "σ(x) = 1/(1 + e^−x)"),
      gradient({"SigmoidGrad"}, yAndDy, sigmoidGrad, "dy·y(1 − y)"),
      gradient({"TanhGrad"}, yAndDy, tanhGrad, "dy·(1 − y²)"),
      function({"Softplus"}, softplus, "ln(1 + eˣ)"),
      gradient({"SoftplusGrad"}, dyAndX, softplusGrad, "dy·σ(x)"),
      function({"Softsign"}, softsign, "x/(1 + abs(x))"),
      function({"HSigmoid"}, hardSigmoid, "(x + 3)/6, clamped to [0, 1]"),
      gradient({"HSigmoidGrad"}, dyAndX, hardSigmoidGrad, "dy/6 where −3 < x < 3, else 0"),
      function({"HSwish"}, hardSwish, "x·HSigmoid(x)"),
      gradient({"HSwishGrad"}, dyAndX, hardSwishGrad,
               "0 for x ≤ −3, dy for x ≥ 3, else dy·(2x + 3)/6"),
  };
}

} // namespace opweld::expanders
