// Ops with a parameter or statistic for each channel: batch normalisation and bias.

#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// How the per-channel vectors of an op line up with the tensor x.
class Channels {
public:
  Channels(const OpCall &op, unsigned position) : op(op), x(op.input(position)) {
    if (x.rank() < 2 || x.rank() > 5)
      op.refuse("input {0} has shape {1}, but must have rank 2 to 5", position, x.str());
    StringRef format = op.format(position);
    if (format == kDefaultFormat)
      format = op.text("data_format");
    channel = format == kNhwc ? x.rank() - 1 : 1;
    others = x.axesFrom(0);
    llvm::erase(others, channel);
  }

  /// The input at `position`, a vector [C], shaped to broadcast against x.
  Tensor spread(unsigned position, StringRef name) const {
    Tensor vector = expectShape(op.input(position), {size()}, name,
                                "x " + x.str() + " with channels on axis " + Twine(channel));
    Shape shape;
    for (int64_t axis : x.axesFrom(0))
      shape.push_back(axis == channel ? size() : 1);
    return reshape(vector, shape);
  }
  /// The inverse of `spread`.
  Tensor vector(Tensor spread) const { return reshape(spread, {size()}); }
  /// The sum for each channel, shaped to broadcast against x.
  Tensor total(Tensor terms) const { return sum(terms, others); }
  /// The number of elements in one channel.
  Size count() const { return x.count(others); }

private:
  Size size() const { return x.count(channel); }

  const OpCall &op;
  Tensor x;
  int64_t channel = 1;
  Axes others;
};

/// y = γ(x − M)/√(V + ε) + β. The other outputs are fillers.
Results batchNormInference(OpCall &op, const Channels &channels, Tensor gamma, Tensor beta) {
  Tensor centred = op.input(0) - channels.spread(3, "mean");
  Tensor shifted = channels.spread(4, "variance") + op.real("epsilon");
  Tensor y = fma(centred, gamma * rsqrt(shifted), beta);
  Tensor filler = channels.vector(shifted);
  return {y, filler, filler, filler, filler};
}

/// y = γ(x − μ)r + β with r = 1/√(v + ε). The running variance takes v·n/(n − 1).
Results batchNormTraining(OpCall &op, const Channels &channels, Tensor gamma, Tensor beta) {
  Tensor x = op.input(0);
  Tensor n = sizeAs(channels.count(), x);
  Tensor mu = channels.total(x) / n;
  Tensor centred = x - mu;
  Tensor squares = channels.total(square(centred));
  Tensor r = rsqrt(squares / n + op.real("epsilon"));
  Tensor y = fma(centred, gamma * r, beta);
  Tensor unbiased = squares / sizeAs(gk::max(channels.count() - 1, 1), x);

  auto blend = [&](unsigned position, StringRef name, Tensor current) {
    if (op.inputs().size() == 3)
      return channels.vector(current);
    double momentum = op.real("momentum");
    Tensor kept = (1 - momentum) * channels.spread(position, name);
    Tensor running = channels.vector(fma(momentum, current, kept));
    op.update(position, running);
    return running;
  };
  return {y, blend(3, "mean", mu), blend(4, "variance", unbiased), channels.vector(mu),
          channels.vector(r)};
}

Results batchNorm(OpCall &op) {
  bool isTraining = op.flag("is_training");
  if (op.inputs().size() != 5 && !(isTraining && op.inputs().size() == 3))
    return op.refuse("it takes 5 inputs, or 3 in training, not {0}", op.inputs().size());
  Channels channels(op, 0);
  Tensor gamma = channels.spread(1, "gamma");
  Tensor beta = channels.spread(2, "beta");
  return (isTraining ? batchNormTraining : batchNormInference)(op, channels, gamma, beta);
}

/// dγ = Σ dy·x̂ and dβ = Σ dy with x̂ = (x − m)r. In training dx = γr(dy − (dβ + x̂·dγ)/n), and in
/// inference dx = γr·dy. The factor r of x̂ is applied to the sums, not to each element.
Results batchNormGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  bool isTraining = op.flag("is_training");
  double epsilon = op.real("epsilon");
  Channels channels(op, 1);
  Tensor gamma = channels.spread(2, "gamma");
  Tensor centred = x - channels.spread(3, "mean");
  Tensor saved = channels.spread(4, "saved");
  Tensor r = isTraining ? saved : rsqrt(saved + epsilon);

  Tensor dbeta = channels.total(dy);
  Tensor dgamma = channels.total(dy * centred) * r;
  Tensor direct = dy;
  if (isTraining) {
    Tensor n = sizeAs(channels.count(), x);
    Tensor slope = -(r * dgamma / n);
    direct = fma(centred, slope, dy - dbeta / n);
  }
  return {gamma * r * direct, channels.vector(dgamma), channels.vector(dbeta)};
}

Results biasAdd(OpCall &op) { return {op.input(0) + Channels(op, 0).spread(1, "bias")}; }

Results biasAddGrad(OpCall &op) {
  Channels channels(op, 0);
  return {channels.vector(channels.total(op.input(0)))};
}

} // namespace

OpRows channelOps() {
  using enum Operand::Trait;
  const unsigned vector = Plain | OrFloat32;
  const std::vector<StringRef> formats = {kDefaultFormat, kNchw, kNhwc};
  const Attr dataFormat = {"data_format", AttrType::Text, StringRef(kNchw), {"format", "order"}};
  const Attr isTraining = {"is_training", AttrType::Flag};
  const Attr epsilon = {"epsilon", AttrType::Real};
  return {
      {.names = {"BatchNorm"},
       .inputs = {{"x"},
                  {"gamma", vector},
                  {"beta", vector},
                  {"mean", vector | Optional | Updated},
                  {"variance", vector | Optional | Updated}},
       .attrs = {isTraining, {"momentum", AttrType::Real}, epsilon, dataFormat},
       .outputs = {{"y"},
                   {"running_mean", vector},
                   {"running_variance", vector},
                   {"batch_mean", vector},
                   {"batch_rstd", vector}},
       .formats = formats,
       .expand = batchNorm},
      {.names = {"BatchNormGrad"},
       .inputs = {{"dy", SameShape},
                  {"x"},
                  {"gamma", vector},
                  {"mean", vector},
                  {"saved", vector},
                  {"reserve", Unused}},
       .attrs = {isTraining, epsilon, dataFormat},
       .outputs = {{"dx"}, {"dgamma", vector}, {"dbeta", vector}},
       .mainInput = 1,
       .formats = formats,
       .expand = batchNormGrad},
      {.names = {"BiasAdd"},
       .inputs = {{"x"}, {"bias", Plain}},
       .attrs = {dataFormat},
       .formats = formats,
       .expand = biasAdd},
      {.names = {"BiasAddGrad"},
       .inputs = {{"dy"}},
       .attrs = {dataFormat},
       .outputs = {{"dbias", Plain}},
       .formats = formats,
       .expand = biasAddGrad},
  };
}

} // namespace opweld::expanders
