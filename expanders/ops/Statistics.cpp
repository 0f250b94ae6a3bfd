// Means, norms, counts and the positions of extremes.

#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

using gk::ReduceKind;

constexpr int64_t kMaxInt32 = std::numeric_limits<int32_t>::max();

Tensor keepOrDrop(Tensor reduced, ArrayRef<int64_t> axes, bool keepsAxes) {
  return keepsAxes ? reduced : atLeastVector(dropAxes(reduced, axes));
}

Tensor reduceAll(ReduceKind kind, Tensor x) { return reshape(reduce(kind, x, x.axesFrom(0)), {1}); }

Results reduceMean(OpCall &op) {
  Tensor x = op.input(0);
  Axes axes = op.axes("axis", x);
  return {keepOrDrop(mean(x, axes), axes, op.flag("keep_dims"))};
}

Results squareSum(OpCall &op) {
  Tensor x = op.input(0);
  Axes axes = op.axes("axis", x);
  bool keepsAxes = op.has("keep_dims") ? op.flag("keep_dims") : op.format(0) == kFractalNz;
  return {keepOrDrop(sum(square(x), axes), axes, keepsAxes)};
}

Results squareSumAll(OpCall &op) {
  return {reduceAll(ReduceKind::Sum, square(op.input(0))),
          reduceAll(ReduceKind::Sum, square(op.input(1)))};
}

Results l2Loss(OpCall &op) { return {reduceAll(ReduceKind::Sum, square(op.input(0))) * 0.5}; }

/// It counts in integers, since a float32 stops counting at 2²⁴.
Results equalCount(OpCall &op) {
  auto [x, y] = op.inputs<2>();
  bool isSmall = x.count().isConstant() && x.count().constant() <= kMaxInt32;
  Type counter = op.builder.ops.getIntegerType(isSmall ? 32 : 64);
  return {reduceAll(ReduceKind::Sum, castTo(equal(x, y), counter))};
}

Results floatStatus(OpCall &op) {
  Tensor isFinite = map(gk::MapKind::IsFinite, op.input(0));
  return {map(gk::MapKind::Not, reduceAll(ReduceKind::Min, isFinite))};
}

Results clipByNorm(OpCall &op) {
  auto [x, limit] = op.inputs<2>();
  Tensor norm = sqrt(sum(square(x), op.axes("axis", x)));
  return {x * (limit / maximum(norm, limit))};
}

Results l2Normalize(OpCall &op) {
  Tensor x = op.input(0);
  return {x * rsqrt(maximum(sum(square(x), op.axes("axis", x)), op.real("epsilon")))};
}

/// m + ln Σ e^(x − m) with m = max x. An infinite m would give ∞ − ∞, and is not needed.
Results logSumExp(OpCall &op) {
  Tensor x = op.input(0);
  Axes axes = op.axes("axis", x);
  Tensor most = largest(x, axes);
  Tensor shift = select(map(gk::MapKind::IsFinite, most), most, 0);
  return {keepOrDrop(log(sum(exp(x - shift), axes)) + shift, axes, op.flag("keep_dims"))};
}

/// The extreme, then the lowest position that holds it. If it is NaN, so are those elements.
Results extremeAndPosition(const OpCall &op, ReduceKind kind, bool keepsAxis) {
  Tensor x = op.input(0);
  int64_t axis = op.axis("axis", x);
  Size length = x.count(axis);
  if (!Requirement(op.builder)
           .atMost(1, length)
           .atMost(length, kMaxInt32)
           .orRefuse("axis {0} of shape {1} must have 1 to 2^31 − 1 elements", axis, x.str()))
    return {op.builder.poison()};
  Tensor extreme = reduce(kind, x, axis);
  Tensor holdsIt = map(gk::MapKind::Or, {equal(x, extreme), map(gk::MapKind::IsNan, x)});
  // A cast before the broadcast would be a vector of its own, with a kernel to store it.
  Tensor wide = broadcast(iota(op.builder, length, x.rank() - axis - 1), x.shape());
  Tensor positions = castTo(wide, op.builder.ops.getI32Type());
  Tensor first = reduce(ReduceKind::Min, select(holdsIt, positions, kMaxInt32), axis);
  return {keepOrDrop(first, axis, keepsAxis), keepOrDrop(extreme, axis, keepsAxis)};
}

template <ReduceKind Kind>
Results position(OpCall &op) {
  return {extremeAndPosition(op, Kind, /*keepsAxis=*/false).front()};
}

template <ReduceKind Kind>
Results positionWithValue(OpCall &op) {
  return extremeAndPosition(op, Kind, op.flag("keep_dims"));
}

OpRow positionRow(StringRef name, Results (*expand)(OpCall &), StringRef summary) {
  return {.names = {name},
          .inputs = {{"x"}},
          .attrs = {{"axis", AttrType::Integer, int64_t(-1)}},
          .outputs = {{"index", Operand::OwnType}},
          .expand = expand,
          .summary = summary};
}

OpRow withValueRow(StringRef name, Results (*expand)(OpCall &), StringRef summary) {
  OpRow row = positionRow(name, expand, summary);
  row.attrs = {{"axis", AttrType::Integer, int64_t(0)}, {"keep_dims", AttrType::Flag, false}};
  row.outputs.push_back({"value"});
  return row;
}

} // namespace

OpRows statisticOps() {
  using enum Operand::Trait;
  const Attr axis = {"axis", AttrType::Integers};
  const Attr keepDims = {"keep_dims", AttrType::Flag};
  OpRows rows = {
      {.names = {"ReduceMean"},
       .inputs = {{"x", ByParts}},
       .attrs = {axis, keepDims},
       .expand = reduceMean,
       .summary = "The mean over axis"},
      {.names = {"SquareSumV1"},
       .inputs = {{"x"}},
       .attrs = {axis, {.name = "keep_dims", .isOptional = true}},
       .outputs = {{"y", Plain}},
       .formats = {kDefaultFormat, kFractalNz},
       .expand = squareSum,
       .summary = "Σ x² over axis; without keep_dims, only FRACTAL_NZ keeps the axes"},
      {.names = {"SquareSumAll"},
       .inputs = {{"x"}, {"y", SameShape}},
       .outputs = {{"x_sum"}, {"y_sum"}},
       .expand = squareSumAll,
       .summary = "Σ x² and Σ y²"},
      {.names = {"L2Loss"}, .inputs = {{"x"}}, .expand = l2Loss, .summary = "Σ x²/2"},
      {.names = {"EqualCount"},
       .inputs = {{"x"}, {"y", SameShape}},
       .outputs = {{"count"}},
       .types = gk::Domain::Number,
       .expand = equalCount,
       .summary = "How many elements are equal"},
      {.names = {"FloatStatus"},
       .inputs = {{"x"}},
       .outputs = {{"status", Float32}},
       .expand = floatStatus,
       .summary = "1 if x holds a NaN or an infinity, else 0"},
      {.names = {"ClipByNorm"},
       .inputs = {{"x"}, {"c", Scalar}},
       .attrs = {{"axis", AttrType::Integers, Integers{}}},
       .outputs = {{"y", Float32}},
       .expand = clipByNorm,
       .summary = "x·c/max(√Σx², c), with the sum over axis"},
      {.names = {"L2Normalize"},
       .inputs = {{"x"}},
       .attrs = {{"axis", AttrType::Integers, Integers{0}}, {"epsilon", AttrType::Real, 1e-4}},
       .expand = l2Normalize,
       .summary = "x/√max(Σ x², ε), with the sum over axis"},
      {.names = {"LogSumExp"},
       .inputs = {{"x"}},
       .attrs = {{"axis", AttrType::Integers, std::nullopt, {"dim"}},
                 {"keep_dims", AttrType::Flag, false, {"keepdim"}}},
       .expand = logSumExp,
       .summary = "ln Σ eˣ over axis, in which nothing overflows"},
      positionRow("Argmax", position<ReduceKind::Max>,
                  "The int32 index of the first NaN, or else of the first maximum"),
      positionRow("Argmin", position<ReduceKind::Min>,
                  "The int32 index of the first NaN, or else of the first minimum"),
      withValueRow("ArgMaxWithValue", positionWithValue<ReduceKind::Max>,
                   "Argmax, and the element there"),
      withValueRow("ArgMinWithValue", positionWithValue<ReduceKind::Min>,
                   "Argmin, and the element there"),
  };
  for (OpRow &row : rows) {
    row.fusion = Fusion::Reduction;
    if (row.formats.empty())
      row.formats = {kDefaultFormat};
  }
  return rows;
}

} // namespace opweld::expanders
