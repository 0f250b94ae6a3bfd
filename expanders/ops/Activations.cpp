// Pointwise activation functions and their gradients.

#include "expanders/ops/Families.h"

#include <numbers>

namespace opweld::expanders {
namespace {

/// GeLU is x·σ(t) with t = x(a + bx²). These are a = 2√(2/π) and b.
constexpr double kGeluLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluCubic = kGeluLinear * 0.044715;
/// From this x² on, e^−|t| is zero even in float64.
constexpr double kGeluSaturated = 900;

/// x / (1 + e^−t). Where e^−t overflows, the quotient is the right limit, zero.
Results gelu(OpCall &op) {
  Tensor x = op.input(0);
  return {x / (1 + exp(x * fma(square(x), -kGeluCubic, -kGeluLinear)))};
}

/// dy·(σ(t) + σ(t)σ(−t)·x·t′). With e = e^−|t| ≤ 1, the two sigmoids are 1/(1 + e) and e/(1 + e),
/// so neither tail cancels or overflows. Capping x² keeps t′ finite where e is zero.
Results geluGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  Tensor squared = minimum(square(x), kGeluSaturated);
  Tensor magnitude = abs(x);
  Tensor e = exp(magnitude * fma(squared, -kGeluCubic, -kGeluLinear));
  Tensor upper = 1 / (1 + e);
  Tensor lower = e * upper;
  Tensor gate = select(x < 0, lower, upper);
  Tensor slope = fma(squared, 3 * kGeluCubic, kGeluLinear);
  return {dy * fma(upper * lower * x, slope, gate)};
}

/// x·σ(x) = x / (1 + e^−x).
Results silu(OpCall &op) {
  Tensor x = op.input(0);
  return {x / (1 + exp(-x))};
}

Results relu(OpCall &op) { return {maximum(op.input(0), 0)}; }

} // namespace

OpRows activationOps() {
  return {
      {.names = {"GeLU", "Gelu"}, .inputs = {{"x"}}, .expand = gelu},
      {.names = {"GeLUGrad", "GeluGrad"},
       .inputs = {{"dy"}, {"x"}, {"y", Operand::Unused}},
       .outputs = {{"dx"}},
       .expand = geluGrad},
      {.names = {"SiLU"}, .inputs = {{"x"}}, .expand = silu},
      {.names = {"ReLU", "Relu"}, .inputs = {{"x"}}, .types = gk::Domain::Number, .expand = relu},
  };
}

} // namespace opweld::expanders
