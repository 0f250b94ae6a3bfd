// Ops with a parameter or statistic for each channel: batch normalisation and bias.

#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// How the per-channel vectors of an op line up with the tensor x.
class Channels {
public:
  /// `order` places the channel of a tensor in DefaultFormat.
  Channels(const OpCall &op, unsigned position, StringRef order, int64_t leastRank = 2)
      : op(op), x(op.input(position)) {
    if (x.rank() < leastRank || x.rank() > 5)
      op.refuse("input {0} has shape {1}, but must have rank {2} to 5", position, x.str(),
                leastRank);
    StringRef format = op.format(position);
    if (format == kDefaultFormat)
      format = order;
    bool isLast = axisOrderOf(format) == AxisOrder::ChannelsLast || format == kFractalNz;
    if (!isLast && axisOrderOf(format) != AxisOrder::ChannelsFirst && format != op.format(position))
      op.decline("the format {0} is not supported for a tensor in DefaultFormat", quote(format));
    channel = isLast ? x.rank() - 1 : 1;
    others = x.axesFrom(0);
    llvm::erase(others, channel);
  }
  Channels(const OpCall &op, unsigned position) : Channels(op, position, op.text("data_format")) {}

  /// The input at `position`, a vector [C], shaped to broadcast against x.
  Tensor aligned(unsigned position, StringRef name) const {
    Tensor vector = expectShape(op.input(position), {size()}, name,
                                "x " + x.str() + " with channels on axis " + Twine(channel));
    Shape shape;
    for (int64_t axis : x.axesFrom(0))
      shape.push_back(axis == channel ? size() : 1);
    return reshape(vector, shape);
  }
  /// The inverse of `aligned`.
  Tensor vector(Tensor column) const { return reshape(column, {size()}); }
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
  Tensor centred = op.input(0) - channels.aligned(3, "mean");
  Tensor shifted = channels.aligned(4, "variance") + op.real("epsilon");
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
    Tensor kept = (1 - momentum) * channels.aligned(position, name);
    Tensor running = channels.vector(fma(momentum, current, kept));
    op.update(position, running);
    return running;
  };
  return {y, blend(3, "mean", mu), blend(4, "variance", unbiased), channels.vector(mu),
          channels.vector(r)};
}

Results batchNorm(OpCall &op) {
  bool isTraining = op.flag("is_training");
  if (op.inputs().size() != 5 && (!isTraining || op.inputs().size() != 3))
    return op.refuse("it takes 5 inputs, or 3 in training, not {0}", op.inputs().size());
  Channels channels(op, 0);
  Tensor gamma = channels.aligned(1, "gamma");
  Tensor beta = channels.aligned(2, "beta");
  return (isTraining ? batchNormTraining : batchNormInference)(op, channels, gamma, beta);
}

/// dy − (dβ + x̂·dγ)/n with x̂ = centred·r: what is left of dy after the statistics took their share.
Tensor pastStatistics(const Channels &channels, Tensor dy, Tensor centred, Tensor r, Tensor dgamma,
                      Tensor dbeta) {
  Tensor n = sizeAs(channels.count(), dy);
  Tensor slope = -(r * dgamma / n);
  return fma(centred, slope, dy - dbeta / n);
}

/// dγ = Σ dy·x̂ and dβ = Σ dy with x̂ = (x − m)r. In training dx = γr(dy − (dβ + x̂·dγ)/n), and in
/// inference dx = γr·dy. The factor r of x̂ is applied to the sums, not to each element.
Results batchNormGrad(OpCall &op) {
  auto [dy, x] = op.inputs<2>();
  bool isTraining = op.flag("is_training");
  double epsilon = op.real("epsilon");
  Channels channels(op, 1);
  Tensor gamma = channels.aligned(2, "gamma");
  Tensor centred = x - channels.aligned(3, "mean");
  Tensor saved = channels.aligned(4, "saved");
  Tensor r = isTraining ? saved : rsqrt(saved + epsilon);

  Tensor dbeta = channels.total(dy);
  Tensor dgamma = channels.total(dy * centred) * r;
  Tensor direct = isTraining ? pastStatistics(channels, dy, centred, r, dgamma, dbeta) : dy;
  return {gamma * r * direct, channels.vector(dgamma), channels.vector(dbeta)};
}

/// BatchNormGrad in training. With several batches, dγ and dβ are the means of the given sums.
Results spatialBnGradient(OpCall &op) {
  int64_t batches = op.integer("num_batches");
  if (batches < 1)
    return op.refuse("num_batches is {0}, but must be 1 or more", batches);
  if (size_t needed = batches > 1 ? 7 : 5; op.inputs().size() != needed)
    return op.refuse("num_batches = {0} needs {1} inputs, not {2}", batches, needed,
                     op.inputs().size());
  Channels channels(op, 0, op.text("order"), /*leastRank=*/3);
  Tensor dy = op.input(2);
  Tensor gamma = channels.aligned(1, "gamma");
  Tensor centred = op.input(0) - channels.aligned(3, "mean");
  Tensor r = channels.aligned(4, "rstd");

  auto average = [&](unsigned position, StringRef name) {
    Tensor share = channels.aligned(position, name) / static_cast<double>(batches);
    op.update(position, channels.vector(share));
    return share;
  };
  Tensor dgamma = batches > 1 ? average(5, "dgamma_sum") : channels.total(dy * centred) * r;
  Tensor dbeta = batches > 1 ? average(6, "dbeta_sum") : channels.total(dy);
  Tensor direct = pastStatistics(channels, dy, centred, r, dgamma, dbeta);
  return {gamma * r * direct, channels.vector(dgamma), channels.vector(dbeta)};
}

Results biasAdd(OpCall &op) { return {op.input(0) + Channels(op, 0).aligned(1, "bias")}; }

Results biasAddGrad(OpCall &op) {
  Channels channels(op, 0);
  return {channels.vector(channels.total(op.input(0)))};
}

} // namespace

OpRows channelOps() {
  using enum Operand::Trait;
  const unsigned vector = PerChannel | OrFloat32;
  const std::vector<StringRef> formats = {kDefaultFormat, kNchw, kNhwc, kNc1hwc0};
  const std::vector<StringRef> biasFormats = {kDefaultFormat, kNchw, kNhwc, kFractalNz, kNc1hwc0};
  const unsigned wide = PerChannel | Float32;
  const Attr dataFormat = {"data_format", AttrType::Format, StringRef(kNchw), {"format", "order"}};
  const Attr isTraining = {"is_training", AttrType::Flag};
  const Attr epsilon = {"epsilon", AttrType::Real};
  return {
      {.names = {"BatchNorm"},
       .inputs = {{"x"},
                  {"gamma", vector},
                  {"beta", vector},
                  {"mean", vector | Optional | Updated},
                  {"variance", vector | Optional | Updated}},
       .attrs = {isTraining,
                 {.name = "momentum", .type = AttrType::Real, .isOptional = true},
                 epsilon,
                 dataFormat},
       .outputs = {{"y"},
                   {"running_mean", vector},
                   {"running_variance", vector},
                   {"batch_mean", vector},
                   {"batch_rstd", vector}},
       .formats = formats,
       .expand = batchNorm,
       .summary = "γ(x − μ)/√(v + ε) + β for each channel; momentum weighs the new statistic",
       .fusion = Fusion::Reduction},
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
       .expand = batchNormGrad,
       .summary = "The gradients of BatchNorm; saved is batch_rstd, or in inference the variance",
       .fusion = Fusion::Reduction},
      {.names = {"SpatialBNGradient"},
       .inputs = {{"x"},
                  {"gamma", wide},
                  {"dy", SameShape},
                  {"mean", wide},
                  {"rstd", wide},
                  {"dgamma_sum", wide | Optional | Updated},
                  {"dbeta_sum", wide | Optional | Updated}},
       .attrs = {{.name = "order",
                  .type = AttrType::Text,
                  .fallback = StringRef(kNchw),
                  .choices = {kNchw, kNhwc}},
                 {"num_batches", AttrType::Integer, int64_t(1)}},
       .outputs = {{"dx"}, {"dgamma", wide}, {"dbeta", wide}},
       .formats = {kDefaultFormat},
       .expand = spatialBnGradient,
       .summary =
           "BatchNormGrad in training; with several batches, dγ and dβ are the sums ÷ num_batches",
       .fusion = Fusion::Reduction},
      {.names = {"BiasAdd"},
       .inputs = {{"x"}, {"bias", PerChannel}},
       .attrs = {dataFormat},
       .formats = biasFormats,
       .expand = biasAdd,
       .summary = "x + bias along the channel"},
      {.names = {"BiasAddGrad"},
       .inputs = {{"dy"}},
       .attrs = {dataFormat},
       .outputs = {{"dbias", PerChannel}},
       .formats = biasFormats,
       .expand = biasAddGrad,
       .summary = "The sum of dy for each channel",
       .fusion = Fusion::Reduction},
  };
}

} // namespace opweld::expanders
