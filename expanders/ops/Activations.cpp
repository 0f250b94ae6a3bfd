// Activations that are built on a sigmoid, be it smooth or hard, and their gradients.

#include "expanders/ComplexFunctions.h"
#include "expanders/ops/Families.h"
#include "expanders/ops/Pointwise.h"

#include <numbers>

using namespace mlir;
using std::numbers::inv_sqrtpi;
using std::numbers::log2e;
using std::numbers::sqrt2;

namespace opweld::expanders {
namespace {

/// GeLU is x·σ(t) with t = x(a + bx²). These are a = 2√(2/π) and b.
constexpr double kGeluLinear = 2 * sqrt2 * inv_sqrtpi;
constexpr double kGeluCubic = kGeluLinear * 0.044715;
/// From this x² on, e^−|t| is zero even in float64.
constexpr double kGeluSaturated = 900;
constexpr double kFastGeluSlope = 1.702;
/// From this x on, tanh(Softplus(x)) is 1 even in float64.
constexpr double kMishSaturated = 20;
constexpr double kHardSlope = 1.0 / 6;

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

/// x·Φ(x), with Φ(x) = (1 + erf(x/√2))/2.
Results geluExt(OpCall &op) {
  if (op.text("approximate") == "tanh")
    return gelu(op);
  Tensor x = op.input(0);
  Tensor half = x * 0.5;
  return {fma(half, map(gk::MapKind::Erf, x * (1 / sqrt2)), half)};
}

/// dy·(Φ(x) + x·φ(x)).
Results geluGradExt(OpCall &op) {
  if (op.text("approximate") == "tanh")
    return geluGrad(op);
  auto [dy, x] = op.inputs<2>();
  Tensor share = fma(map(gk::MapKind::Erf, x * (1 / sqrt2)), 0.5, 0.5);
  Tensor density = exp(square(x) * -0.5) * (inv_sqrtpi / sqrt2);
  return {dy * fma(x, density, share)};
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

Results sigmoidOp(OpCall &op) {
  Tensor x = op.input(0);
  return {x.isComplex() ? complexSigmoid(x) : 1 / (1 + decay(op, x))};
}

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

/// tanh(ln(1 + e)) = n/(n + 2) with e = eˣ and n = e(e + 2).
Results mish(OpCall &op) {
  Tensor x = op.input(0);
  Tensor e = exp(minimum(x, kMishSaturated));
  Tensor n = e * (e + 2);
  return {x * (n / (n + 2))};
}

/// The gate n/(n + 2) has the slope 4e(e + 1)/(n + 2)².
Results mishGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  Tensor capped = minimum(x, kMishSaturated);
  Tensor e = exp(capped);
  Tensor n = e * (e + 2);
  Tensor r = 1 / (n + 2);
  Tensor slope = fma(e, e, e) * r * 4;
  return {dy * (fma(capped, slope, n) * r)};
}

Results softsign(OpCall &op) {
  Tensor x = op.input(0);
  return {x / (1 + abs(x))};
}

Tensor clampToUnit(Tensor x) { return minimum(maximum(x, 0), 1); }

/// Unlike x·(1/6) + 1/2, it is exact at both corners.
Tensor hardGate(Tensor x) { return clampToUnit((x + 3) / 6); }

bool hasUsualRamp(const OpCall &op) {
  return op.real("alpha") == kHardSlope && op.real("beta") == 0.5;
}

Tensor ramp(const OpCall &op, Tensor x) { return fma(x, op.real("alpha"), op.real("beta")); }

Results hardSigmoid(OpCall &op) {
  Tensor x = op.input(0);
  return {hasUsualRamp(op) ? hardGate(x) : clampToUnit(ramp(op, x))};
}

Results hardSigmoidGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  if (hasUsualRamp(op)) {
    Tensor isInside = abs(x) < 3;
    return {select(isInside, dy / 6, 0)};
  }
  Tensor y = ramp(op, x);
  Tensor isInside = map(gk::MapKind::And, {0 < y, y < 1});
  return {select(isInside, dy * op.real("alpha"), 0)};
}

Results hardSwish(OpCall &op) { return {op.input(0) * hardGate(op.input(0))}; }

Results hardSwishGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  Tensor inside = dy * (fma(x, 2, 3) / 6);
  Tensor fromBelow = select(3 <= x, dy, inside);
  return {select(x <= -3, 0, fromBelow)};
}

} // namespace

OpRows activationOps() {
  const std::vector<Operand> dyAndX = {{"dy"}, {"x"}};
  const std::vector<Operand> yAndDy = {{"y"}, {"dy"}};
  const Attr approximate = {.name = "approximate",
                            .type = AttrType::Text,
                            .fallback = StringRef("none"),
                            .choices = {"none", "tanh"}};
  const std::vector<Attr> rampAttrs = {{"alpha", AttrType::Real, kHardSlope},
                                       {"beta", AttrType::Real, 0.5}};
  return {
      functionRow({"GeLU", "Gelu"}, gelu, "x/2·(1 + tanh(√(2/π)(x + 0.044715x³)))"),
      gradientRow({"GeLUGrad", "GeluGrad"}, {{"dy"}, {"x"}, {"y", Operand::Unused}}, geluGrad,
                  "dy·GeLU′(x)"),
      functionRow({"GeluExt"}, geluExt, "x/2·(1 + erf(x/√2)), or GeLU if approximate is tanh",
                  {approximate}),
      gradientRow({"GeluGradExt"}, dyAndX, geluGradExt, "dy·GeluExt′(x)", {approximate}),
      functionRow({"FastGeLU", "FastGelu"}, fastGelu, "x·σ(1.702x)"),
      gradientRow({"FastGeLUGrad", "FastGeluGrad"}, dyAndX, fastGeluGrad, "dy·FastGeLU′(x)"),
      functionRow({"SiLU"}, silu, "x·σ(x)"),
      gradientRow({"SiLUGrad"}, dyAndX, siluGrad, "dy·SiLU′(x)"),
      orComplex(functionRow({"Sigmoid"}, sigmoidOp, "σ(x) = 1/(1 + e^−x)")),
      gradientRow({"SigmoidGrad"}, yAndDy, sigmoidGrad, "dy·y(1 − y)"),
      gradientRow({"TanhGrad"}, yAndDy, tanhGrad, "dy·(1 − y²)"),
      functionRow({"Softplus"}, softplus, "ln(1 + eˣ)"),
      gradientRow({"SoftplusGrad"}, dyAndX, softplusGrad, "dy·σ(x)"),
      functionRow({"Mish"}, mish, "x·tanh(Softplus(x))"),
      gradientRow({"MishGradExt"}, dyAndX, mishGrad, "dy·Mish′(x)"),
      functionRow({"Softsign"}, softsign, "x/(1 + abs(x))"),
      functionRow({"HSigmoid"}, hardSigmoid, "αx + β, clamped to [0, 1]", rampAttrs),
      gradientRow({"HSigmoidGrad"}, dyAndX, hardSigmoidGrad, "α·dy where 0 < αx + β < 1, else 0",
                  rampAttrs),
      functionRow({"HSwish"}, hardSwish, "x·HSigmoid(x)"),
      gradientRow({"HSwishGrad"}, dyAndX, hardSwishGrad,
                  "0 for x ≤ −3, dy for x ≥ 3, else dy·(2x + 3)/6"),
  };
}

} // namespace opweld::expanders
