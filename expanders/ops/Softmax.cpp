// Softmax, and the loss that is built on it.

#include "expanders/ops/Families.h"

namespace opweld::expanders {
namespace {

/// eᶻ / Σ eᶻ with z = x − max x. The sum is at least 1, so its reciprocal is safe.
Results softmax(OpCall &op) {
  Tensor x = op.input(0);
  Axes axes = op.axes("axis", x);
  Tensor e = exp(x - largest(x, axes));
  return {e * (1 / sum(e, axes))};
}

/// loss = Σ t·(ln Σ eᶻ − z) and gradient = eᶻ / Σ eᶻ − t, with z = x − max x.
Results softmaxCrossEntropy(OpCall &op) {
  auto [x, t] = op.inputs<2>();
  if (x.rank() != 2)
    return op.refuse("logits has shape {0}, but must have rank 2", x.str());
  Axes classes = {1};
  Tensor z = x - largest(x, classes);
  Tensor e = exp(z);
  Tensor total = sum(e, classes);
  Tensor surprise = t * (log(total) - z);
  // A class with label 0 adds nothing, even if its logit is −∞.
  Tensor loss = sum(select(equal(t, 0), 0, surprise), classes);
  Tensor scale = 1 / total;
  Tensor gradient = fma(e, scale, -t);
  return {dropAxes(loss, classes), gradient};
}

} // namespace

OpRows softmaxOps() {
  return {
      {.names = {"Softmax"},
       .inputs = {{"x"}},
       .attrs = {{"axis", AttrType::Integers, Integers{-1}}},
       .formats = {kDefaultFormat},
       .expand = softmax},
      {.names = {"SoftmaxCrossEntropyWithLogits"},
       .inputs = {{"logits"}, {"labels", Operand::SameShape}},
       .outputs = {{"loss"}, {"gradient"}},
       .formats = {kDefaultFormat},
       .expand = softmaxCrossEntropy},
  };
}

} // namespace opweld::expanders
