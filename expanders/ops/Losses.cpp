// Losses on independent logits.

#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// positive·softplus(−x) + negative·softplus(x), with softplus(t) = max(t, 0) + ln(1 + e^−|t|).
Tensor crossEntropy(Tensor x, Tensor positive, Tensor negative) {
  Tensor tail = log1p(exp(-abs(x)));
  Tensor ifNegative = negative * (maximum(x, 0) + tail);
  return fma(positive, maximum(-x, 0) + tail, ifNegative);
}

Results sigmoidCrossEntropy(OpCall &op) {
  auto [x, t] = op.inputs<2>();
  return {crossEntropy(x, t, 1 - t)};
}

/// σ(x) − t is (1 − t) − σ(−x) for a positive x, so a confident, right logit keeps its digits.
Results sigmoidCrossEntropyGrad(OpCall &op) {
  auto [x, t, dy] = op.inputs<3>();
  Tensor doubt = 1 / (1 + exp(abs(x)));
  Tensor ifNegative = doubt - t;
  Tensor ifPositive = 1 - t - doubt;
  return {dy * select(x < 0, ifNegative, ifPositive)};
}

Results bceWithLogits(OpCall &op) {
  StringRef reduction = op.text("reduction");
  auto [x, t] = op.inputs<2>();
  auto weighed = [&](Tensor term, size_t position) {
    return position < op.inputs().size() ? broadcast(op.input(position), x.shape()) * term : term;
  };
  Tensor positive = weighed(t, 3);
  Tensor loss = weighed(crossEntropy(x, positive, 1 - t), 2);
  if (reduction == "none")
    return {loss};
  return {reshape((reduction == "sum" ? sum : mean)(loss, loss.axesFrom(0)), {1})};
}

} // namespace

OpRows lossOps() {
  return {
      {.names = {"SigmoidCrossEntropyWithLogits"},
       .inputs = {{"x"}, {"t"}},
       .outputs = {{"loss"}},
       .expand = sigmoidCrossEntropy,
       .summary = "t·Softplus(−x) + (1 − t)·Softplus(x)"},
      {.names = {"SigmoidCrossEntropyWithLogitsGrad"},
       .inputs = {{"x"}, {"t"}, {"dy"}},
       .outputs = {{"dx"}},
       .expand = sigmoidCrossEntropyGrad,
       .summary = "dy·(σ(x) − t)"},
      {.names = {"BCEWithLogitsLoss"},
       .inputs = {{"x"}, {"t"}, {"w", Operand::Optional}, {"p", Operand::Optional}},
       .attrs = {{.name = "reduction",
                  .type = AttrType::Text,
                  .fallback = StringRef("mean"),
                  .choices = {"none", "sum", "mean"}}},
       .outputs = {{"loss"}},
       .formats = {kDefaultFormat},
       .expand = bceWithLogits,
       .summary = "w(p·t·Softplus(−x) + (1 − t)·Softplus(x)), reduced by none, sum or mean",
       .fusion = Fusion::Reduction},
  };
}

} // namespace opweld::expanders
