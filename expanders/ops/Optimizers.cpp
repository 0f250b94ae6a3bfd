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

/// Stores w, m and v in the three inputs from `first` on.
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

} // namespace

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
       .expand = adam},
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
       .expand = adamWeightDecay},
      {.names = {"FusedAdam"},
       .inputs = fused,
       .outputs = {{"w"}},
       .mainInput = 6,
       .expand = fusedAdam},
      {.names = {"FusedAdamWeightDecay"},
       .inputs = fusedWithDecay,
       .outputs = {{"w"}},
       .mainInput = 6,
       .expand = fusedAdam},
  };
}

} // namespace opweld::expanders
