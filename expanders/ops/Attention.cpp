// Attention, and the rotation that gives its queries and keys their positions.
//
// The fuser makes stages of attention's products and row reductions, so the scores exist only for a
// block of rows at a time. A masked key adds an exact zero to each sum, so keys that are masked at
// the end change no bit of a result.

#include "expanders/ElementTypes.h"
#include "expanders/Indexing.h"
#include "expanders/MatrixProduct.h"
#include "expanders/ops/Families.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/StringSwitch.h"

#include <numbers>

using namespace mlir;

namespace opweld::expanders {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();
enum AttentionInput : uint8_t { Query, Key, Values, Mask, Offset, Sinks };

Size headsOf(Tensor x) { return x.rank() < 3 ? Size(1) : x.count(x.rank() - 3); }

/// Splits the axis of heads in two: the heads of keys, and the queries' heads that share one.
class Heads {
public:
  Heads(Tensor query, Tensor key) {
    Size all = headsOf(query);
    if (key.rank() < 3 || all == 1 || all == headsOf(key))
      return;
    count = headsOf(key);
    share = gk::floorDiv(all, count);
    Requirement(query.builder())
        .equal(count * share, all)
        .orRefuse("query has {0} heads, which is no multiple of the {1} of key", all.str(),
                  count.str());
  }

  /// Of a tensor with the queries' heads.
  Tensor split(Tensor x) const { return splitAs(x, share); }
  /// Of keys or values.
  Tensor splitShared(Tensor x) const { return splitAs(x, 1); }
  Tensor join(Tensor x) const {
    if (share == 1 || x.builder().failed())
      return x;
    Shape shape = x.shape();
    shape.end()[-4] *= shape.end()[-3];
    shape.erase(shape.end() - 3);
    return reshape(x, shape);
  }

private:
  Tensor splitAs(Tensor x, const Size &each) const {
    if (share == 1 || x.rank() < 3)
      return x;
    if (headsOf(x) == 1)
      return insertAxes(x, x.rank() - 2);
    Shape shape = x.shape();
    shape.end()[-3] = count * each;
    x = expectShape(x, shape, "an input", "its number of heads");
    shape.end()[-3] = each;
    shape.insert(shape.end() - 3, count);
    return reshape(x, shape);
  }

  Size count = 1;
  Size share = 1;
};

Tensor scaleOf(const OpCall &op) {
  if (op.has("scale"))
    return op.real("scale");
  Tensor query = op.input(Query);
  Size width = query.count(query.rank() - 1);
  Tensor one = op.builder.scalar(1, op.builder.ops.getF64Type());
  return castTo(one / sqrt(sizeAs(width == 0 ? Size(1) : width, one)), query.element());
}

/// Masks the keys that come after a query, or lie outside its window.
Tensor maskByPosition(const OpCall &op, const Heads &heads, Tensor scores) {
  int64_t left = op.integer("left_window");
  int64_t right = op.flag("is_causal") ? 0 : op.integer("right_window");
  if ((left < 0 && right < 0) || op.builder.failed())
    return scores;
  // As large as the scores, so that storing a comparison never looks cheap.
  auto spread = [&](Tensor x) {
    return broadcast(castTo(x, op.builder.ops.getI32Type()), scores.shape());
  };
  auto places = [&](int64_t trailingAxes) {
    return spread(iota(op.builder, scores.count(scores.rank() - 1 - trailingAxes), trailingAxes));
  };
  Tensor query = places(1);
  Tensor key = places(0);
  if (op.inputs().size() > Offset)
    query = query + spread(heads.split(op.input(Offset)));
  if (right == 0)
    scores = select(map(gk::MapKind::GreaterEqual, {query, key}), scores, kMasked);
  if (right > 0)
    scores = select(key - query <= static_cast<double>(right), scores, kMasked);
  if (left >= 0)
    scores = select(query - key <= static_cast<double>(left), scores, kMasked);
  return scores;
}

Tensor applyMask(Tensor scores, Tensor mask) {
  if (isBool(mask.element()))
    return select(broadcast(mask, scores.shape()), scores, kMasked);
  return scores + broadcast(castTo(mask, scores.element()), scores.shape());
}

Tensor permuted(const OpCall &op, Tensor y) {
  if (!op.has("perm") || op.builder.failed())
    return y;
  Integers order = op.integers("perm");
  if (std::ssize(order) != y.rank() || !isPermutationVector(order))
    return op.builder.fail("perm must name each of the {0} axes of y once", y.rank());
  return transpose(y, order);
}

/// False, with a failure in the builder, unless the inputs have ranks and types that make sense.
bool checkAttention(const OpCall &op) {
  auto [query, key, value] = op.inputs<3>();
  if (std::min({query.rank(), key.rank(), value.rank()}) < 2)
    op.refuse("query {0}, key {1} and value {2} must have rank 2 or more", query.str(), key.str(),
              value.str());
  if (op.inputs().size() > Mask)
    if (Type mask = op.input(Mask).element(); !isBool(mask) && !isFloat(mask))
      op.refuse("input 3 (mask) is {0}, but must be bool or floating-point", nameOf(mask));
  if (op.inputs().size() > Offset)
    if (Type offset = op.input(Offset).element(); isBool(offset) || isFloat(offset))
      op.refuse("input 4 (offset) is {0}, but must be an integer", nameOf(offset));
  if (op.real("softcap") < 0)
    op.refuse("softcap is {0}, but must not be negative", op.real("softcap"));
  return !op.builder.failed();
}

/// y = softmax(s)·value and ln Σ eˢ, where s = mask(cap(scale·query·keyᵀ)). Both are 0 for a row of
/// which all is masked. A sink is one more score in each row, whose value is zero.
Results attention(OpCall &op) {
  if (!checkAttention(op))
    return {};
  auto [query, key, value] = op.inputs<3>();
  Heads heads(query, key);
  Tensor scaled =
      matrixProduct(heads.split(query), transposed(heads.splitShared(key)), kDefaultFormat) *
      scaleOf(op);
  if (op.builder.failed())
    return {};
  double cap = op.real("softcap");
  Tensor capped = cap == 0 ? scaled : map(gk::MapKind::Tanh, {scaled / cap}) * cap;
  Tensor scores = maskByPosition(op, heads, capped);
  if (op.inputs().size() > Mask)
    scores = applyMask(scores, heads.split(op.input(Mask)));

  Axes keys = {scaled.rank() - 1};
  Tensor peak = largest(scores, keys);
  std::optional<Tensor> sinks;
  if (op.inputs().size() > Sinks) {
    sinks = broadcast(heads.split(op.input(Sinks)), peak.shape());
    peak = maximum(peak, *sinks);
  }
  peak = select(equal(peak, kMasked), 0, peak);
  auto weigh = [&](Tensor x) { return exp2((x - peak) * std::numbers::log2e); };
  Tensor weights = weigh(scores);
  Tensor total = sum(weights, keys);
  // The largest score has a weight of 1, unless it is masked.
  total = maximum(sinks ? total + weigh(*sinks) : total, 1);
  Tensor share = 1 / total;
  Tensor mixed = matrixProduct(weights, heads.splitShared(value), kDefaultFormat);
  // The last step comes after the transpose, so that its kernel stores y in that order.
  auto arranged = [&](Tensor x) { return permuted(op, heads.join(broadcast(x, mixed.shape()))); };
  Tensor arrangedShare = arranged(share);

  Results results = {arranged(mixed) * arrangedShare, heads.join(peak + log(total))};
  if (op.has("scores_after"))
    results.push_back(heads.join(llvm::StringSwitch<Tensor>(op.text("scores_after"))
                                     .Case("scale", scaled)
                                     .Case("softcap", capped)
                                     .Case("mask", scores)
                                     .Default(weights * share)));
  return results;
}

/// Turns each pair (a, b) into (a·cos − b·sin, b·cos + a·sin).
Results rotaryPositionEmbedding(OpCall &op) {
  auto [x, cos, sin] = op.inputs<3>();
  int64_t mode = op.integer("mode");
  if (mode != 0 && mode != 1)
    return op.decline("mode is {0}, but only 0 (halves) and 1 (neighbours) are supported", mode);
  Size width = x.count(x.rank() - 1);
  if (!Requirement(op.builder)
           .multipleOf(2, width)
           .orRefuse("x has shape {0}, but its last size must be even", x.str()))
    return {};
  Size half = gk::floorDiv(width, 2);
  auto inPairs = [&](Tensor t) {
    Shape shape = t.shape();
    Size members = shape.back() == half ? 1 : 2;
    shape.back() = half * members;
    t = expectShape(t, shape, "cos or sin", "x " + x.str());
    shape.back() = half;
    shape.insert(shape.end() - 1 + mode, members);
    return reshape(t, shape);
  };
  Tensor pairs = inPairs(x);
  if (op.builder.failed())
    return {};
  auto spread = [&](Tensor t) { return broadcast(t, pairs.shape()); };
  Tensor turned = reverse(pairs, x.rank() - 1 + mode) * spread(inPairs(sin));
  Tensor isFirst = equal(spread(iota(op.builder, 2, 1 - mode)), 0);
  return {reshape(pairs * spread(inPairs(cos)) + select(isFirst, -turned, turned), x.shape())};
}

} // namespace

OpRows attentionOps() {
  using enum Operand::Trait;
  return {
      {.names = {"ScaledDotProductAttention"},
       .inputs = {{"query"},
                  {"key"},
                  {"value"},
                  {"mask", Optional | OwnType},
                  {"offset", Optional | OwnType},
                  {"sinks", Optional}},
       .attrs = {{.name = "scale", .type = AttrType::Real, .isOptional = true},
                 {"is_causal", AttrType::Flag, false},
                 {"left_window", AttrType::Integer, int64_t(-1)},
                 {"right_window", AttrType::Integer, int64_t(-1)},
                 {"softcap", AttrType::Real, 0.0},
                 {.name = "perm", .type = AttrType::Integers, .isOptional = true},
                 {.name = "scores_after",
                  .type = AttrType::Text,
                  .isOptional = true,
                  .choices = {"scale", "softcap", "mask", "softmax"}}},
       .outputs = {{"y"}, {"log_total", OwnType}, {"scores", Optional}},
       .formats = {kDefaultFormat},
       .expand = attention,
       .summary = "Softmax(scale·query·keyᵀ + mask)·value over [..., heads, length, width], or 0 "
                  "if all keys are masked; scale defaults to 1/√width; heads may share keys; a "
                  "bool mask keeps where true; query i stands at key i + offset; sinks join the "
                  "softmax's sum; perm transposes y",
       .fusion = Fusion::Contraction,
       .isExpandable = false},
      {.names = {"RotaryPositionEmbedding"},
       .inputs = {{"x"}, {"cos"}, {"sin"}},
       .attrs = {{"mode", AttrType::Integer, int64_t(0)}},
       .formats = {kDefaultFormat},
       .expand = rotaryPositionEmbedding,
       .summary =
           "(a·cos − b·sin, b·cos + a·sin) for the pairs (a, b) of the last axis: its halves "
           "in mode 0, neighbours in mode 1; cos and sin may have one element for a pair",
       .fusion = Fusion::Index},
  };
}

} // namespace opweld::expanders
