// Softmax, its logarithm, their gradients, and the loss that is built on them.

#include "expanders/ops/Families.h"

#include <numbers>

namespace opweld::expanders {
namespace {

/// eᶻ for z = x − max x. Scaling z rounds it about as much as that difference did.
Tensor weight(Tensor z) { return exp2(z * std::numbers::log2e); }

/// eᶻ / Σ eᶻ with z = x − max x. The sum is at least 1, so its reciprocal is safe.
Results softmax(OpCall &op) {
  Tensor x = op.input(0);
  Axes axes = op.axes("axis", x);
  Tensor e = weight(x - largest(x, axes));
  return {e * (1 / sum(e, axes))};
}

Results logSoftmax(OpCall &op) {
  Tensor x = op.input(0);
  Axes axes = op.axes("axis", x);
  Tensor z = x - largest(x, axes);
  if (!op.flag("precise"))
    return {z - log(sum(weight(z), axes))};
  // Each maximum adds exactly 1 to the sum, which would absorb the rest where that is tiny.
  Tensor isLargest = equal(z, 0);
  Tensor rest = sum(select(isLargest, 0, weight(z)), axes);
  Tensor ties = sum(castTo(isLargest, z.element()), axes) - 1;
  return {z - map(gk::MapKind::Log1p, rest + ties)};
}

Results logSoftmaxGrad(OpCall &op) {
  auto [y, dy] = op.inputs<2>();
  Tensor total = sum(dy, op.axes("axis", y));
  Tensor against = -total;
  return {fma(exp(y), against, dy)};
}

/// y·(dy − Σ dy·y).
Tensor pullBack(Tensor dy, Tensor y, llvm::ArrayRef<int64_t> axes) {
  return y * (dy - sum(dy * y, axes));
}

Results softmaxBackward(OpCall &op) {
  auto [dy, y] = op.inputs<2>();
  return {pullBack(dy, y, op.axes("dim", y))};
}

Results softmaxGradExt(OpCall &op) {
  auto [dy, y, scale] = op.inputs<3>();
  return {pullBack(dy, y, op.axes("axis", y)) * scale};
}

/// loss = Σ t·(ln Σ eᶻ − z) and gradient = eᶻ / Σ eᶻ − t, with z = x − max x.
Results softmaxCrossEntropy(OpCall &op) {
  auto [x, t] = op.inputs<2>();
  if (x.rank() != 2)
    return op.refuse("logits has shape {0}, but must have rank 2", x.str());
  Axes classes = {1};
  Tensor z = x - largest(x, classes);
  Tensor e = weight(z);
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
  using enum Operand::Trait;
  const Attr axis = {"axis", AttrType::Integers};
  return {
      {.names = {"Softmax"},
       .inputs = {{"x"}},
       .attrs = {{"axis", AttrType::Integers, Integers{-1}}},
       .formats = {kDefaultFormat, kFractalNz},
       .expand = softmax,
       .summary = "eˣ/Σ eˣ, with one sum over all of axis",
       .fusion = Fusion::Reduction},
      {.names = {"LogSoftmax"},
       .inputs = {{"x"}},
       .attrs = {axis, {"precise", AttrType::Flag, false}},
       .formats = {kDefaultFormat},
       .expand = logSoftmax,
       .summary = "x − ln Σ eˣ; precise keeps the digits of a result near 0",
       .fusion = Fusion::Reduction},
      {.names = {"LogSoftmaxGrad"},
       .inputs = {{"y"}, {"dy", SameShape}},
       .attrs = {axis},
       .outputs = {{"dx"}},
       .formats = {kDefaultFormat},
       .expand = logSoftmaxGrad,
       .summary = "dy − eʸ·Σ dy",
       .fusion = Fusion::Reduction},
      {.names = {"SoftmaxBackward"},
       .inputs = {{"dy"}, {"y", SameShape}},
       .attrs = {{"dim", AttrType::Integers, Integers{-1}, {"axis"}}},
       .outputs = {{"dx"}},
       .formats = {kDefaultFormat},
       .expand = softmaxBackward,
       .summary = "y·(dy − Σ dy·y)",
       .fusion = Fusion::Reduction},
      {.names = {"SoftmaxGradExt"},
       .inputs = {{"dy"}, {"y", SameShape}, {"s", Scalar}},
       .attrs = {axis},
       .outputs = {{"dx"}},
       .formats = {kDefaultFormat, kFractalNz},
       .expand = softmaxGradExt,
       .summary = "s·y·(dy − Σ dy·y)",
       .fusion = Fusion::Reduction},
      {.names = {"SoftmaxCrossEntropyWithLogits"},
       .inputs = {{"logits"}, {"labels", SameShape}},
       .outputs = {{"loss"}, {"gradient"}},
       .formats = {kDefaultFormat},
       .expand = softmaxCrossEntropy,
       .summary = "−Σ labels·LogSoftmax(logits) for each row; Softmax(logits) − labels",
       .fusion = Fusion::Reduction},
  };
}

} // namespace opweld::expanders
