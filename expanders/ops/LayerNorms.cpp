// Normalisation over the last axes.

#include "expanders/ops/Families.h"
#include "expanders/ops/Standardize.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

std::string withAttr(const OpCall &op, Tensor x, StringRef attr) {
  return llvm::formatv("x {0} with {1} = {2}", x.str(), attr, op.integer(attr));
}

/// γ and β have the shape of x from `begin_params_axis` on.
Tensor parameter(const OpCall &op, Tensor x, Tensor given, StringRef name) {
  Shape shape = x.sizes(x.axesFrom(op.axis("begin_params_axis", x)));
  return expectShape(given, shape, name, withAttr(op, x, "begin_params_axis"));
}

/// μ and v have the shape of x, with 1 from `begin_norm_axis` on.
Tensor statistic(const OpCall &op, Tensor x, Tensor given, StringRef name) {
  Shape shape = x.sizes(axisRange(0, op.axis("begin_norm_axis", x)));
  shape.resize(x.rank(), 1);
  return expectShape(given, shape, name, withAttr(op, x, "begin_norm_axis"));
}

/// y = γx̂ + β over the axes from `begin_norm_axis` on.
Results layerNorm(OpCall &op) {
  Tensor x = op.input(0);
  Axes axes = x.axesFrom(op.axis("begin_norm_axis", x));
  Tensor gamma = parameter(op, x, op.input(1), "gamma");
  Tensor beta = parameter(op, x, op.input(2), "beta");
  auto [unit, mu, variance] = standardize(x, axes, op.real("epsilon"));
  return {fma(unit, gamma, beta), mu, variance};
}

/// dx = r(g − ⟨g⟩ − x̂⟨g·x̂⟩) with g = dy·γ; dγ = Σ dy·x̂; dβ = Σ dy.
Results layerNormGrad(OpCall &op) {
  auto [x, dy] = op.inputs<2>();
  Axes axes = x.axesFrom(op.axis("begin_norm_axis", x));
  Axes batch = axisRange(0, op.axis("begin_params_axis", x));
  Tensor variance = statistic(op, x, op.input(2), "variance");
  Tensor mu = statistic(op, x, op.input(3), "mean");
  Tensor gamma = parameter(op, x, op.input(4), "gamma");

  Tensor r = rsqrt(variance + op.real("epsilon"));
  Tensor unit = (x - mu) * r;
  Tensor g = dy * gamma;
  Tensor alongOnes = mean(g, axes);
  Tensor againstUnit = -mean(g * unit, axes);
  Tensor dx = r * fma(unit, againstUnit, g - alongOnes);
  return {dx, dropAxes(sum(dy * unit, batch), batch), dropAxes(sum(dy, batch), batch)};
}

/// The last axes of x, as many as γ has.
Axes coveredAxes(Tensor x, Tensor gamma) {
  return x.axesFrom(std::max<int64_t>(0, x.rank() - gamma.rank()));
}

/// y = γ·x·r with r = 1/√(⟨x²⟩ + ε), over the axes that γ covers.
Results rmsNorm(OpCall &op) {
  auto [x, given] = op.inputs<2>();
  Axes axes = coveredAxes(x, given);
  Tensor gamma = expectShape(given, x.sizes(axes), "gamma", "x " + x.str());
  Tensor r = rsqrt(mean(square(x), axes) + op.real("epsilon"));
  return {x * r * gamma, r};
}

/// dx = r(g − x̂⟨g·x̂⟩) and dγ = Σ dy·x̂, with x̂ = xr and g = dy·γ.
Results rmsNormGrad(OpCall &op) {
  auto [dy, x, givenR, givenGamma] = op.inputs<4>();
  Axes axes = coveredAxes(x, givenGamma);
  Axes batch = axisRange(0, x.rank() - std::ssize(axes));
  Shape statistics = x.sizes(batch);
  statistics.resize(x.rank(), 1);
  Tensor gamma = expectShape(givenGamma, x.sizes(axes), "gamma", "x " + x.str());
  Tensor r = expectShape(givenR, statistics, "rstd", "x " + x.str() + " with gamma " + gamma.str());

  Tensor unit = x * r;
  Tensor g = dy * gamma;
  Tensor dx = r * fma(unit, -mean(g * unit, axes), g);
  return {dx, dropAxes(sum(dy * unit, batch), batch)};
}

/// The input of one group: the leading axes that all groups share, then its normalized shape.
Tensor groupInput(const OpCall &op, size_t group, ArrayRef<Size> leading, ArrayRef<Size> own) {
  Shape shape(leading);
  llvm::append_range(shape, own);
  return expectShape(op.input(group), shape, "input " + Twine(group),
                     "normalized_shapes[" + Twine(group) + "] after the leading axes " +
                         gk::toString(leading) + " of input 0");
}

/// Independent layer norms. The inputs are all x, then all γ, then all β.
Results groupLayerNorm(OpCall &op) {
  IntegerLists shapes = op.integerLists("normalized_shapes");
  auto isShape = [](const Integers &sizes) {
    return !sizes.empty() && sizes.size() <= kMaxAxes && *llvm::min_element(sizes) >= 0;
  };
  if (shapes.empty() || !llvm::all_of(shapes, isShape))
    return op.refuse("normalized_shapes must list one or more shapes, each of one or more sizes");
  bool hasGamma = op.flag("has_gamma");
  bool hasBeta = op.flag("has_beta");
  size_t groups = shapes.size();
  size_t inputs = groups * (1 + hasGamma + hasBeta);
  if (op.inputs().size() != inputs)
    return op.refuse("{0} normalized_shapes with has_gamma = {1} and has_beta = {2} need {3} "
                     "inputs, not {4}",
                     groups, hasGamma, hasBeta, inputs, op.inputs().size());

  Shape leading = op.input(0).sizes(axisRange(0, op.input(0).rank() - std::ssize(shapes[0])));
  Results outputs;
  for (size_t group = 0; group < groups; ++group) {
    Shape own(shapes[group].begin(), shapes[group].end());
    auto parameterAt = [&](size_t position) {
      return expectShape(op.input(position), own, "input " + Twine(position),
                         "normalized_shapes[" + Twine(group) + "]");
    };
    Tensor x = groupInput(op, group, leading, own);
    Tensor unit = standardize(x, x.axesFrom(std::ssize(leading)), op.real("epsilon")).unit;
    Tensor gamma = hasGamma ? parameterAt(groups + group) : 1;
    Tensor beta = hasBeta ? parameterAt(inputs - groups + group) : 0;
    if (hasBeta)
      outputs.push_back(hasGamma ? fma(unit, gamma, beta) : unit + beta);
    else
      outputs.push_back(hasGamma ? unit * gamma : unit);
  }
  return outputs;
}

} // namespace

OpRows layerNormOps() {
  using enum Operand::Trait;
  const Attr normAxis = {"begin_norm_axis", AttrType::Integer};
  const Attr paramsAxis = {"begin_params_axis", AttrType::Integer};
  return {
      {.names = {"LayerNorm"},
       .inputs = {{"x"}, {"gamma", Plain}, {"beta", Plain}},
       .attrs = {normAxis, paramsAxis, {"epsilon", AttrType::Real}},
       .outputs = {{"y"}, {"mean", Plain | OrFloat32}, {"variance", Plain | OrFloat32}},
       .formats = {kDefaultFormat, kFractalNz},
       .expand = layerNorm,
       .summary = "γ(x − mean)/√(variance + ε) + β over the axes from begin_norm_axis on",
       .fusion = Fusion::Reduction},
      {.names = {"LayerNormGrad"},
       .inputs =
           {{"x"}, {"dy", SameShape}, {"variance", OrFloat32}, {"mean", OrFloat32}, {"gamma"}},
       .attrs = {normAxis, paramsAxis, {"epsilon", AttrType::Real, 1e-12}},
       .outputs = {{"dx"}, {"dgamma"}, {"dbeta"}},
       .formats = {kDefaultFormat},
       .expand = layerNormGrad,
       .summary = "The gradients of LayerNorm, from the given variance and mean",
       .fusion = Fusion::Reduction},
      {.names = {"RmsNorm"},
       .inputs = {{"x"}, {"gamma"}},
       .attrs = {{"epsilon", AttrType::Real, 1e-6}},
       .outputs = {{"y"}, {"rstd", Float32}},
       .formats = {kDefaultFormat},
       .expand = rmsNorm,
       .summary = "y = γ·x·rstd; rstd = 1/√(mean(x²) + ε) over the last axes, which γ covers",
       .fusion = Fusion::Reduction},
      {.names = {"RmsNormGrad"},
       .inputs = {{"dy", SameShape}, {"x"}, {"rstd", Float32}, {"gamma"}},
       .outputs = {{"dx"}, {"dgamma", Float32}},
       .mainInput = 1,
       .formats = {kDefaultFormat},
       .expand = rmsNormGrad,
       .summary = "The gradients of RmsNorm",
       .fusion = Fusion::Reduction},
      {.names = {"GroupLayerNorm"},
       .inputs = {{"x", Variadic}},
       .attrs = {{"normalized_shapes", AttrType::IntegerLists},
                 {"epsilon", AttrType::Real, 1e-5},
                 {"has_gamma", AttrType::Flag, true},
                 {"has_beta", AttrType::Flag, true}},
       .outputs = {{"y", Variadic}},
       .formats = {kDefaultFormat},
       .expand = groupLayerNorm,
       .summary = "A LayerNorm for each shape; the inputs are each x, each γ, each β",
       .fusion = Fusion::Reduction},
  };
}

} // namespace opweld::expanders
