// Normalisation over groups of neighbouring channels, which lie along axis 1.

#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"
#include "expanders/ops/Standardize.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// Each channel of a window is a load of its own.
constexpr int64_t kMaxWindow = 256;

Results refuseRank(const OpCall &op) {
  return op.refuse("x has shape {0}, but must have rank 2 or more", op.input(0).str());
}

/// y = γx̂ + β, where x̂ is standardized over a group of one sample.
Results groupNorm(OpCall &op) {
  Tensor x = op.input(0);
  if (x.rank() < 2)
    return refuseRank(op);
  int64_t groups = op.integer("num_groups");
  Size channels = x.count(1);
  if (groups < 1)
    return op.refuse("num_groups is {0}, but must be positive", groups);
  if (!Requirement(op.builder)
           .multipleOf(groups, channels)
           .orRefuse("num_groups is {0}, but must divide the channels of x {1}", groups, x.str()))
    return {op.builder.poison()};

  Shape grouped = {x.count(0), groups, gk::floorDiv(channels, groups)};
  grouped.append(x.sizes(x.axesFrom(2)));
  auto parameter = [&](size_t position, StringRef name) {
    Shape shape(x.rank(), 1);
    shape[0] = grouped[1];
    shape[1] = grouped[2];
    return reshape(expectShape(op.input(position), {channels}, name, "x " + x.str()), shape);
  };
  Axes axes = axisRange(2, x.rank() + 1);
  auto [y, mu, variance] = standardize(reshape(x, grouped), axes, op.real("eps"));
  if (op.inputs().size() > 1) {
    Tensor gamma = parameter(1, "gamma");
    y = op.inputs().size() > 2 ? fma(y, gamma, parameter(2, "beta")) : y * gamma;
  }
  Tensor r = rsqrt(variance + op.real("eps"));
  return {reshape(y, x.shape()), dropAxes(mu, axes), dropAxes(r, axes)};
}

/// x^−β. The usual exponents are roots, which take a fraction of the time of a power.
Tensor inversePower(Tensor x, double beta) {
  if (beta != 0.5 && beta != 0.75)
    return map(gk::MapKind::Pow, {x, -beta});
  Tensor r = rsqrt(x);
  return beta == 0.5 ? r : r * sqrt(r);
}

/// y = x·(bias + α·Σ x²)^−β. As in MindSpore's kernels, α is not divided by the size of the window.
Results localResponseNorm(OpCall &op) {
  Tensor x = op.input(0);
  if (x.rank() < 2)
    return refuseRank(op);
  StringRef name = op.has("size") ? "size" : "depth_radius";
  int64_t given = op.integer(name);
  if (int64_t least = op.has("size") ? 1 : 0; given < least)
    return op.refuse("{0} is {1}, but must be at least {2}", name, given, least);
  int64_t before = op.has("size") ? (given - 1) / 2 : given;
  int64_t after = op.has("size") ? given / 2 : given;
  Size channels = x.count(1);
  if (channels.isConstant()) {
    before = std::min(before, channels.constant());
    after = std::min(after, channels.constant());
  }
  if (after > kMaxWindow / 2)
    return op.decline("{0} is {1}, but a window may reach at most {2} channels to each side", name,
                      given, kMaxWindow / 2);

  Tensor padded = padAlong(x, 1, before, channels + before + after);
  Tensor total = square(sliceAlong(padded, 1, 0, channels));
  for (int64_t k = 1; k <= before + after; ++k) {
    Tensor neighbour = sliceAlong(padded, 1, k, channels);
    total = fma(neighbour, neighbour, total);
  }
  return {x * inversePower(fma(total, op.real("alpha"), op.real("bias")), op.real("beta"))};
}

} // namespace

OpRows groupNormOps() {
  using enum Operand::Trait;
  return {
      {.names = {"GroupNorm"},
       .inputs = {{"x"}, {"gamma", Optional}, {"beta", Optional}},
       .attrs = {{"num_groups", AttrType::Integer}, {"eps", AttrType::Real, 1e-5, {"epsilon"}}},
       .outputs = {{"y"}, {"mean", OrFloat32}, {"rstd", OrFloat32}},
       .formats = {kDefaultFormat},
       .expand = groupNorm,
       .summary = "γ(x − mean)·rstd + β for x [N, C, ...] and γ, β [C]; mean and rstd = "
                  "1/√(variance + ε) are [N, num_groups]",
       .fusion = Fusion::Reduction},
      {.names = {"LRN"},
       .inputs = {{"x"}},
       .attrs = {{"depth_radius", AttrType::Integer, int64_t(5)},
                 {"bias", AttrType::Real, 1.0},
                 {"alpha", AttrType::Real, 1.0},
                 {"beta", AttrType::Real, 0.5},
                 {.name = "norm_region",
                  .type = AttrType::Text,
                  .fallback = StringRef("ACROSS_CHANNELS"),
                  .choices = {"ACROSS_CHANNELS"}},
                 {.name = "size", .type = AttrType::Integer, .isOptional = true}},
       .formats = {kDefaultFormat},
       .expand = localResponseNorm,
       .summary = "x·(bias + α·Σ x²)^−β, summed along axis 1 within depth_radius, or else from "
                  "⌊(size − 1)/2⌋ before to ⌊size/2⌋ after; α is not divided by their number"},
  };
}

} // namespace opweld::expanders
