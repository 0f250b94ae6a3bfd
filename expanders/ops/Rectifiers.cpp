// Activations that are x on one side of a threshold and something else on the other, and their
// gradients. Each test is false for a NaN, which takes a branch that keeps it.

#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"
#include "expanders/ops/Pointwise.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// With these, SeLU maps a standard normal variable to one of mean 0 and variance 1.
constexpr double kSeluAlpha = 1.6732632423543772;
constexpr double kSeluScale = 1.0507009873554805;

Results relu(OpCall &op) { return {maximum(op.input(0), 0)}; }

/// A select, since a product with a mask would turn a masked infinity into NaN.
Results reluGrad(OpCall &op) {
  auto [dy, y] = op.inputs<2>();
  return {select(0 < y, dy, 0)};
}

Results relu6(OpCall &op) { return {minimum(maximum(op.input(0), 0), 6)}; }

Results relu6Grad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  Tensor fromAbove = select(x < 6, dy, 0);
  return {select(0 < x, fromAbove, 0)};
}

Tensor leak(Tensor x, Tensor slope) {
  Tensor below = x * slope;
  return select(x < 0, below, x);
}

Results leakyRelu(OpCall &op) { return {leak(op.input(0), op.real("alpha"))}; }

/// The weight of PReLU, shaped to broadcast against x.
Tensor alignedWeight(Tensor weight, Tensor x) {
  if (weight.rank() == x.rank() || weight.count() == 1)
    return weight;
  if (x.rank() < 2)
    return x.builder().fail("weight has shape {0}, but x {1} needs a vector", weight.str(),
                            x.str());
  weight = expectShape(weight, {x.count(1)}, "weight", "x " + x.str() + " with channels on axis 1");
  return insertAxes(weight, 1, x.rank() - 2);
}

Results prelu(OpCall &op) {
  auto [x, weight] = op.inputs<2>();
  return {leak(x, broadcast(alignedWeight(weight, x), x.shape()))};
}

Results preluGrad(OpCall &op) {
  auto [dy, x, weight] = op.inputs<3>();
  Tensor aligned = alignedWeight(weight, x);
  Tensor isAbove = 0 < x;
  Tensor dx = select(isAbove, dy, dy * broadcast(aligned, x.shape()));
  Tensor terms = select(isAbove, 0, dy * x);
  return {dx,
          reshape(sumTo(terms, weight.count() == 1 ? Shape{1} : aligned.shape()), weight.shape())};
}

/// `above` for a positive x, else α(eᵗ − 1).
Tensor exponentialUnit(Tensor x, Tensor above, double alpha, Tensor t) {
  Tensor below = map(gk::MapKind::Expm1, t) * alpha;
  return select(0 < x, above, below);
}

Results elu(OpCall &op) {
  Tensor x = op.input(0);
  return {exponentialUnit(x, x, op.real("alpha"), x)};
}

Results eluGrad(OpCall &op) {
  auto [dy, y] = op.inputs<2>();
  if (op.real("alpha") < 0)
    return op.refuse("alpha is {0:e}, but y only tells the sign of x if it is not negative",
                     op.real("alpha"));
  Tensor below = dy * (y + op.real("alpha"));
  return {select(0 < y, dy, below)};
}

Results selu(OpCall &op) {
  Tensor x = op.input(0);
  return {exponentialUnit(x, x * op.real("scale"), op.real("alpha") * op.real("scale"), x)};
}

Results seluGrad(OpCall &op) {
  auto [dy, y] = op.inputs<2>();
  double alpha = op.real("alpha");
  double scale = op.real("scale");
  if (alpha < 0 || scale <= 0)
    return op.refuse("alpha is {0:e} and scale is {1:e}, with which y does not tell the sign of x",
                     alpha, scale);
  Tensor below = y + alpha * scale;
  return {dy * select(0 < y, scale, below)};
}

Results celu(OpCall &op) {
  Tensor x = op.input(0);
  double alpha = op.real("alpha");
  if (alpha == 0)
    return op.refuse("alpha must not be 0");
  return {exponentialUnit(x, x, alpha, x / alpha)};
}

/// Input 0, but zero where the last input is within ±lambd. That is HShrink, and both gradients.
Results zeroNearOrigin(OpCall &op) {
  return {select(abs(op.inputs().back()) <= op.real("lambd"), 0, op.input(0))};
}

Results softShrink(OpCall &op) {
  Tensor x = op.input(0);
  double lambda = op.real("lambd");
  if (lambda < 0)
    return op.refuse("lambd is {0:e}, but must not be negative", lambda);
  return {x - minimum(maximum(x, -lambda), lambda)};
}

Results threshold(OpCall &op) {
  Tensor x = op.input(0);
  return {select(x <= op.real("threshold"), op.real("value"), x)};
}

} // namespace

OpRows rectifierOps() {
  using gk::Domain;
  const std::vector<Operand> dyAndX = {{"dy"}, {"x"}};
  const std::vector<Operand> dyAndY = {{"dy"}, {"y"}};
  const Attr alpha = {"alpha", AttrType::Real, 1.0};
  const Attr lambda = {"lambd", AttrType::Real, 0.5};
  const std::vector<Attr> seluAttrs = {{"alpha", AttrType::Real, kSeluAlpha},
                                       {"scale", AttrType::Real, kSeluScale}};
  return {
      {.names = {"ReLU", "Relu"},
       .inputs = {{"x"}},
       .types = Domain::Number,
       .expand = relu,
       .summary = "max(x, 0), which keeps a NaN"},
      gradientRow({"ReluGrad", "ReLUGrad"}, dyAndY, reluGrad, "dy where y > 0, else 0"),
      {.names = {"ReLU6"},
       .inputs = {{"x"}},
       .types = Domain::Number,
       .expand = relu6,
       .summary = "x, clamped to [0, 6]"},
      gradientRow({"ReLU6Grad"}, dyAndX, relu6Grad, "dy where 0 < x < 6, else 0"),
      functionRow({"LeakyReLU"}, leakyRelu, "αx where x < 0, else x",
                  {{"alpha", AttrType::Real, 0.2, {"negative_slope"}}}),
      {.names = {"PReLU"},
       .inputs = {{"x"}, {"weight"}},
       .types = Domain::Number,
       .formats = {kDefaultFormat},
       .expand = prelu,
       .summary = "weight·x where x < 0, else x; weight is one number, a vector for axis 1, or "
                  "broadcasts with the rank of x"},
      {.names = {"PReLUGrad"},
       .inputs = {{"dy", Operand::SameShape}, {"x"}, {"weight"}},
       .outputs = {{"dx"}, {"dweight"}},
       .mainInput = 1,
       .formats = {kDefaultFormat},
       .expand = preluGrad,
       .summary = "The gradients of PReLU",
       .fusion = Fusion::Reduction},
      functionRow({"Elu"}, elu, "x where x > 0, else α(eˣ − 1)", {alpha}),
      gradientRow({"EluGrad"}, dyAndY, eluGrad, "dy where y > 0, else dy·(y + α)", {alpha}),
      functionRow({"SeLU"}, selu, "scale·Elu(x)", seluAttrs),
      gradientRow({"SeluGrad"}, dyAndY, seluGrad, "dy·scale where y > 0, else dy·(y + α·scale)",
                  seluAttrs),
      functionRow({"CeLU"}, celu, "x where x > 0, else α(e^(x/α) − 1)", {alpha}),
      functionRow({"HShrink"}, zeroNearOrigin, "0 where abs(x) ≤ lambd, else x", {lambda}),
      gradientRow({"HShrinkGrad", "SoftShrinkGrad"}, dyAndX, zeroNearOrigin,
                  "0 where abs(x) ≤ lambd, else dy", {lambda}),
      functionRow({"SoftShrink"}, softShrink, "x, moved toward 0 by at most lambd", {lambda}),
      functionRow({"Threshold"}, threshold, "value where x ≤ threshold, else x",
                  {{"threshold", AttrType::Real}, {"value", AttrType::Real}}),
  };
}

} // namespace opweld::expanders
