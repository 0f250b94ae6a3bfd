// Losses on independent logits, and on labels that name one class.

#include "expanders/Elementary.h"
#include "expanders/Indexing.h"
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

Tensor liesWithin(Tensor labels, const Size &classes) {
  Tensor isFromFirst = 0 <= labels;
  return map(gk::MapKind::And, {isFromFirst, labels < indexOf(labels.builder(), classes)});
}

/// The mean of ln Σ eᶻ − z[label] over the rows, or its gradient. A label that is no class gives
/// NaN.
Results sparseSoftmaxCrossEntropy(OpCall &op) {
  Tensor x = op.input(0);
  if (x.rank() != 2)
    return op.refuse("logits has shape {0}, but must have rank 2", x.str());
  Axes classes = {1};
  Tensor given = expectShape(op.input(1), {x.count(0)}, "labels", "logits " + x.str());
  Tensor labels = insertAxes(asIndices(given, "labels"), 1);
  Tensor isLabel = equal(iota(op.builder, x.count(1)), labels);
  Tensor z = x - largest(x, classes);
  Tensor e = exp(z);
  Tensor total = sum(e, classes);
  total = select(liesWithin(labels, x.count(1)), total, kNan);
  if (op.flag("is_grad")) {
    Tensor share = e * (1 / total);
    return {select(isLabel, share - 1, share) / sizeAs(x.count(0), x)};
  }
  Tensor chosen = sum(select(isLabel, z, 0), classes);
  return {reshape(mean(log(total) - chosen, {0}), {1})};
}

/// The labels of NLLLoss, with an axis of 1 where the logits have their classes.
struct Labels {
  /// `position` is that of the labels among the inputs. The weights of the classes may follow.
  Labels(const OpCall &op, size_t position);

  int64_t classAxis;
  /// The shape that they were given in.
  Shape shape;
  Tensor classes;
  Tensor isIgnored;
  /// 0 for a label that is ignored, and NaN for any other that is no class.
  Tensor weights;
};

Labels::Labels(const OpCall &op, size_t position) : classAxis(op.input(0).rank() > 1) {
  Tensor logits = op.input(0);
  std::string reason = "logits " + logits.str();
  Size count = logits.count(classAxis);
  shape = logits.shape();
  shape.erase(shape.begin() + classAxis);
  Tensor given = asIndices(expectShape(op.input(position), shape, "labels", reason), "labels");
  classes = insertAxes(given, classAxis);
  isIgnored = equal(classes, indexOf(op.builder, op.integer("ignore_index")));
  weights = position + 1 < op.inputs().size()
                ? take(expectShape(op.input(position + 1), {count}, "weight", reason), classes, 0)
                : op.builder.scalar(1, logits.element());
  weights = select(isIgnored, 0, select(liesWithin(classes, count), weights, kNan));
}

/// −weight[label]·logits[label]. The mean divides by the sum of those weights.
Results nllLoss(OpCall &op) {
  StringRef reduction = op.text("reduction");
  Labels labels(op, 1);
  Tensor chosen = gather(op.input(0), labels.classes, labels.classAxis);
  Tensor loss = select(labels.isIgnored, 0, -chosen * labels.weights);
  Axes all = loss.axesFrom(0);
  Tensor totalWeight = reshape(sum(labels.weights, all), {1});
  if (reduction == "none")
    return {atLeastVector(reshape(loss, labels.shape)), totalWeight};
  Tensor total = reshape(sum(loss, all), {1});
  return {reduction == "sum" ? total : total / totalWeight, totalWeight};
}

Results nllLossGrad(OpCall &op) {
  StringRef reduction = op.text("reduction");
  auto [logits, dy] = op.inputs<2>();
  Labels labels(op, 2);
  dy = expectShape(dy, reduction == "none" ? labels.shape : Shape{1}, "dloss",
                   "the reduction " + quote(reduction));
  if (reduction == "none")
    dy = insertAxes(dy, labels.classAxis);
  if (reduction == "mean")
    dy = dy / op.input(4);
  Tensor slope = select(labels.isIgnored, 0, -dy * labels.weights);
  Tensor classes =
      iota(op.builder, logits.count(labels.classAxis), logits.rank() - labels.classAxis - 1);
  Tensor isReached = map(gk::MapKind::Or,
                         {equal(classes, labels.classes), map(gk::MapKind::IsNan, labels.weights)});
  return {select(isReached, slope, 0)};
}

} // namespace

OpRows lossOps() {
  using enum Operand::Trait;
  const Attr reduction = {.name = "reduction",
                          .type = AttrType::Text,
                          .fallback = StringRef("mean"),
                          .choices = {"none", "sum", "mean"}};
  const Attr ignoreIndex = {"ignore_index", AttrType::Integer, int64_t(-100)};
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
       .inputs = {{"x"}, {"t"}, {"w", Optional}, {"p", Optional}},
       .attrs = {reduction},
       .outputs = {{"loss"}},
       .formats = {kDefaultFormat},
       .expand = bceWithLogits,
       .summary = "w(p·t·Softplus(−x) + (1 − t)·Softplus(x)), reduced by none, sum or mean",
       .fusion = Fusion::Reduction},
      {.names = {"SparseSoftmaxCrossEntropyWithLogits"},
       .inputs = {{"logits"}, {"labels", OwnType}},
       .attrs = {{"is_grad", AttrType::Flag, false}},
       .formats = {kDefaultFormat},
       .expand = sparseSoftmaxCrossEntropy,
       .summary = "The mean of −LogSoftmax(logits)[i, labels[i]], or with is_grad its gradient; a "
                  "label that is no class gives NaN",
       .fusion = Fusion::Reduction},
      {.names = {"NLLLoss"},
       .inputs = {{"logits"}, {"labels", OwnType}, {"weight", Optional}},
       .attrs = {reduction, ignoreIndex},
       .outputs = {{"loss"}, {"total_weight"}},
       .formats = {kDefaultFormat},
       .expand = nllLoss,
       .summary = "−weight[c]·logits[n, c, ...] for c = labels[n, ...]; the mean divides by the "
                  "total of those weights; a label that is no class and not ignored gives NaN",
       .fusion = Fusion::Reduction,
       .isExpandable = false},
      {.names = {"NLLLossGrad"},
       .inputs = {{"logits"}, {"dloss"}, {"labels", OwnType}, {"weight"}, {"total_weight", Scalar}},
       .attrs = {reduction, ignoreIndex},
       .outputs = {{"dlogits"}},
       .formats = {kDefaultFormat},
       .expand = nllLossGrad,
       .summary = "The gradient of NLLLoss",
       .isExpandable = false},
  };
}

} // namespace opweld::expanders
