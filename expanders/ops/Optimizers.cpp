// Optimiser steps, which update the weights w and the moments m and v in place.

#include "expanders/ops/Families.h"

namespace opweld::expanders {
namespace {

/// keep·old + take·current.
Tensor blend(Tensor keep, Tensor old, Tensor take, Tensor current) {
  return fma(keep, old, take * current);
}

/// w − lr·(m/(√v + ε) + λw).
Tensor step(Tensor w, Tensor m, Tensor v, Tensor lr, Tensor epsilon,
            std::optional<Tensor> decay = std::nullopt) {
  Tensor direction = m / (sqrt(v) + epsilon);
  if (decay)
    direction = fma(*decay, w, direction);
  return fma(-lr, direction, w);
}

/// Stores `state` in the inputs from `first` on.
Results store(OpCall &op, unsigned first, Results state) {
  for (auto [offset, value] : llvm::enumerate(state))
    op.update(first + offset, value);
  return state;
}

/// The bias correction √(1 − β₂ᵗ)/(1 − β₁ᵗ) goes into the rate, so ε joins the uncorrected √v.
Results adam(OpCall &op) {
  auto [w, m, v, beta1Power, beta2Power, lr, beta1, beta2, epsilon, g] = op.inputs<10>();
  Tensor take1 = 1 - beta1;
  Tensor take2 = 1 - beta2;
  m = blend(beta1, m, take1, g);
  v = blend(beta2, v, take2, square(g));
  Tensor direction = op.flag("use_nesterov") ? blend(beta1, m, take1, g) : m;
  Tensor rate = lr * sqrt(1 - beta2Power);
  rate = rate / (1 - beta1Power);
  return store(op, 0, {step(w, direction, v, rate, epsilon), m, v});
}

Results adamWeightDecay(OpCall &op) {
  auto [w, m, v, lr, beta1, beta2, epsilon, decay, g] = op.inputs<9>();
  Tensor take1 = 1 - beta1;
  Tensor take2 = 1 - beta2;
  m = blend(beta1, m, take1, g);
  v = blend(beta2, v, take2, square(g));
  return store(op, 0, {step(w, m, v, lr, epsilon, decay), m, v});
}

/// FusedAdam, and with an eleventh input FusedAdamWeightDecay.
Results fusedAdam(OpCall &op) {
  auto [beta1, take1, beta2, take2, epsilon, lr, w, m, v, g] = op.inputs<10>();
  auto decay = op.inputs().size() > 10 ? std::optional(op.input(10)) : std::nullopt;
  m = blend(beta1, m, take1, g);
  v = blend(beta2, v, take2, square(g));
  return {store(op, 6, {step(w, m, v, lr, epsilon, decay), m, v}).front()};
}

Results adamApplyOneWithDecay(OpCall &op) {
  auto [g, v, m, w, lr, beta1, take1, beta2, take2, decay, epsilon] = op.inputs<11>();
  m = blend(beta1, m, take1, g);
  v = blend(beta2, v, take2, square(g));
  return {v, m, step(w, m, v, lr, epsilon, decay)};
}

Results applyMomentum(OpCall &op) {
  auto [w, velocity, lr, g, momentum] = op.inputs<5>();
  velocity = fma(momentum, velocity, g);
  Tensor direction = op.flag("use_nesterov") ? fma(momentum, velocity, g) : velocity;
  return {store(op, 0, {fma(-lr, direction, w), velocity}).front()};
}

/// 1 − βᵗ, which would lose most of its digits as a difference for a β near 1.
Tensor biasCorrection(Tensor beta, Tensor steps) {
  return -map(gk::MapKind::Expm1, steps * log(beta));
}

Results lambDirection(OpCall &op) {
  auto [g, v, m, w, beta1, take1, beta2, take2, epsilon, steps, usesDecay, decay] = op.inputs<12>();
  m = blend(beta1, m, take1, g);
  v = blend(beta2, v, take2, square(g));
  store(op, 1, {v, m});
  Tensor scale = sqrt(v / biasCorrection(beta2, steps)) + epsilon;
  Tensor direction = m / biasCorrection(beta1, steps) / scale;
  return {fma(usesDecay * decay, w, direction), v, m};
}

Results lambStep(OpCall &op) {
  auto [weightNorm, updateNorm, lr, update, w] = op.inputs<5>();
  Tensor isTrusted = 0 < minimum(weightNorm, updateNorm);
  Tensor ratio = select(isTrusted, weightNorm / updateNorm, 1);
  return store(op, 4, {fma(-(ratio * lr), update, w)});
}

Results assignAdd(OpCall &op) {
  auto [x, delta] = op.inputs<2>();
  return store(op, 0, {x + broadcast(delta, x.shape())});
}

} // namespace

// NOLINTNEXTLINE(readability-function-size): a table.
OpRows optimizerOps() {
  using enum Operand::Trait;
  const unsigned scalar = Scalar | OrFloat32;
  const unsigned moment = Updated | SameShape;
  const std::vector<Operand> fused = {{"beta1", scalar},   {"one_minus_beta1", scalar},
                                      {"beta2", scalar},   {"one_minus_beta2", scalar},
                                      {"epsilon", scalar}, {"lr", scalar},
                                      {"w", Updated},      {"m", moment},
                                      {"v", moment},       {"gradient", SameShape}};
  std::vector<Operand> fusedWithDecay = fused;
  fusedWithDecay.push_back({"decay", scalar});
  return {
      {.names = {"Adam"},
       .inputs = {{"w", Updated},
                  {"m", moment},
                  {"v", moment},
                  {"beta1_power", scalar},
                  {"beta2_power", scalar},
                  {"lr", scalar},
                  {"beta1", scalar},
                  {"beta2", scalar},
                  {"epsilon", scalar},
                  {"gradient", SameShape}},
       .attrs = {{"use_nesterov", AttrType::Flag, false}},
       .outputs = {{"w"}, {"m"}, {"v"}},
       .expand = adam,
       .summary = "w ← w − lr·√(1 − β₂ᵗ)/(1 − β₁ᵗ)·m/(√v + ε), with the new moments m and v"},
      {.names = {"AdamWeightDecay"},
       .inputs = {{"w", Updated},
                  {"m", moment | OrFloat32},
                  {"v", moment | OrFloat32},
                  {"lr", scalar},
                  {"beta1", scalar},
                  {"beta2", scalar},
                  {"epsilon", scalar},
                  {"decay", scalar},
                  {"gradient", SameShape},
                  {"overflow", Unused}},
       .outputs = {{"w"}, {.name = "m", .typeFrom = 1}, {.name = "v", .typeFrom = 2}},
       .expand = adamWeightDecay,
       .summary = "w ← w − lr·(m/(√v + ε) + decay·w), with the new moments m and v"},
      {.names = {"FusedAdam"},
       .inputs = fused,
       .outputs = {{"w"}},
       .mainInput = 6,
       .expand = fusedAdam,
       .summary = "w ← w − lr·m/(√v + ε), with the new moments m and v"},
      {.names = {"FusedAdamWeightDecay"},
       .inputs = fusedWithDecay,
       .outputs = {{"w"}},
       .mainInput = 6,
       .expand = fusedAdam,
       .summary = "FusedAdam with decay·w added to the direction"},
      {.names = {"AdamApplyOneWithDecay"},
       .inputs = {{"gradient", SameShape},
                  {"v", SameShape},
                  {"m", SameShape},
                  {"w"},
                  {"lr", scalar},
                  {"beta1", scalar},
                  {"one_minus_beta1", scalar},
                  {"beta2", scalar},
                  {"one_minus_beta2", scalar},
                  {"decay", scalar},
                  {"epsilon", scalar}},
       .outputs = {{"v"}, {"m"}, {"w"}},
       .mainInput = 3,
       .expand = adamApplyOneWithDecay,
       .summary = "The step of FusedAdamWeightDecay, with nothing updated in place"},
      {.names = {"ApplyMomentum"},
       .inputs = {{"w", Updated},
                  {"a", moment},
                  {"lr", scalar},
                  {"gradient", SameShape},
                  {"momentum", scalar}},
       .attrs = {{"use_nesterov", AttrType::Flag, false}},
       .outputs = {{"w"}},
       .expand = applyMomentum,
       .summary = "a ← momentum·a + gradient; w ← w − lr·a"},
      {.names = {"LambApplyOptimizerAssign"},
       .inputs = {{"gradient", SameShape},
                  {"v", moment},
                  {"m", moment},
                  {"w"},
                  {"beta1", scalar},
                  {"one_minus_beta1", scalar},
                  {"beta2", scalar},
                  {"one_minus_beta2", scalar},
                  {"epsilon", scalar},
                  {"steps", scalar},
                  {"use_decay", scalar},
                  {"decay", scalar}},
       .outputs = {{"update"}, {"v"}, {"m"}},
       .mainInput = 3,
       .expand = lambDirection,
       .summary = "update = m̂/(√v̂ + ε) + use_decay·decay·w, with the new moments free of bias"},
      {.names = {"LambApplyWeightAssign"},
       .inputs = {{"w_norm", scalar},
                  {"update_norm", scalar},
                  {"lr", scalar},
                  {"update", SameShape},
                  {"w", Updated}},
       .outputs = {{"w"}},
       .mainInput = 4,
       .expand = lambStep,
       .summary = "w ← w − ρ·lr·update; ρ = w_norm/update_norm if both are positive, else 1"},
      {.names = {"AssignAdd"},
       .inputs = {{"x", Updated}, {"delta"}},
       .outputs = {{"x"}},
       .types = gk::Domain::Number,
       .expand = assignAdd,
       .summary = "x ← x + delta"},
  };
}

} // namespace opweld::expanders
