// The ops that make numbers from sizes and positions, and read no element at run time.

#include "expanders/ElementTypes.h"
#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"
#include "ir/Ops.h"

#include "llvm/ADT/APSInt.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// `sizes` as a vector of i64.
Tensor vectorOf(TensorBuilder &builder, ArrayRef<Size> sizes) {
  if (llvm::all_of(sizes, [](const Size &size) { return size.isConstant(); }))
    return builder.constant(builder.ops.getI64TensorAttr(
        llvm::map_to_vector(sizes, [](const Size &size) { return size.constant(); })));
  auto entry = [&](const Size &size) { return atLeastVector(indexOf(builder, size)); };
  return concat(llvm::map_to_vector(sizes, entry), 0);
}

Results dynamicShape(OpCall &op) { return {vectorOf(op.builder, op.input(0).shape())}; }

Results concatOffset(OpCall &op) {
  Shape shape = op.input(0).shape();
  int64_t axis = op.axis("axis", op.input(0));
  Shape start(shape.size());
  Shape starts;
  for (auto [position, x] : llvm::enumerate(op.inputs())) {
    shape[axis] = axis < x.rank() ? x.count(axis) : 1;
    expectShape(x, shape, "input " + Twine(position), "joining input 0 along axis " + Twine(axis));
    starts.append(start);
    start[axis] += shape[axis];
  }
  return {reshape(vectorOf(op.builder, starts), {std::ssize(op.inputs()), std::ssize(shape)})};
}

/// ⌈(limit − start)/delta⌉, which is exact for integers wherever a tensor could be that long.
double countOf(ArrayRef<TypedAttr> values) {
  if (isFloat(values[0].getType())) {
    auto real = [&](size_t k) { return cast<FloatAttr>(values[k]).getValueAsDouble(); };
    return std::ceil((real(1) - real(0)) / real(2));
  }
  auto whole = [&](size_t k) {
    const APInt &bits = cast<IntegerAttr>(values[k]).getValue();
    return APInt(llvm::APSInt(bits, values[k].getType().isUnsignedInteger()).extend(128));
  };
  if (whole(2).isZero())
    return std::numeric_limits<double>::infinity();
  return llvm::APIntOps::RoundingSDiv(whole(1) - whole(0), whole(2), APInt::Rounding::UP)
      .signedRoundToDouble();
}

Results range(OpCall &op) {
  auto [start, limit, delta] = op.inputs<3>();
  SmallVector<TypedAttr, 3> values;
  for (auto [position, x] : llvm::enumerate(op.inputs())) {
    values.push_back(gk::splatOf(x.value()));
    if (!values.back())
      return op.decline("input {0} must carry a value: it is needed at compile time", position);
    if (x.element() != start.element())
      return op.refuse("the inputs mix {0} and {1}", nameOf(start.element()), nameOf(x.element()));
  }
  double count = countOf(values);
  if (!std::isfinite(count) || count > static_cast<double>(kMaxBytes))
    return op.refuse("the inputs start, limit and delta give no range of up to 2^48 elements");
  // In a narrower float, k itself would be rounded. Integers may wrap on their way.
  Type element = isFloat(start.element()) ? op.builder.ops.getF64Type() : start.element();
  Tensor k = castTo(iota(op.builder, static_cast<int64_t>(std::max(count, 0.0))), element);
  return {castTo(castTo(start, element) + k * castTo(delta, element), start.element())};
}

Results oneHotOf(const OpCall &op, Tensor on, Tensor off) {
  Tensor indices = asIndices(op.input(0), "input 0 (indices)");
  int64_t depth = op.integer("depth");
  if (depth < 0)
    return op.refuse("depth is {0}, but must not be negative", depth);
  int64_t axis = op.axis("axis", insertAxes(indices, 0));
  Tensor classes = iota(op.builder, depth, indices.rank() - axis);
  return {select(equal(insertAxes(indices, axis), classes), expectShape(on, {}, "on", "a scalar"),
                 expectShape(off, {}, "off", "a scalar"))};
}

Results oneHot(OpCall &op) { return oneHotOf(op, op.inputs().end()[-2], op.inputs().back()); }

Results oneHotPrimitive(OpCall &op) {
  Type element = op.declared().element;
  return oneHotOf(op, castTo(op.inputs().end()[-2], element), castTo(op.inputs().back(), element));
}

} // namespace

OpRows positionOps() {
  using enum Operand::Trait;
  const std::vector<Attr> oneHotAttrs = {{"depth", AttrType::Integer},
                                         {"axis", AttrType::Integer, int64_t(-1)}};
  constexpr StringLiteral kOneHotSummary =
      "A new axis of depth: on at the index, off elsewhere and for an index out of range";
  return {
      {.names = {"DynamicShape", "TensorShape"},
       .inputs = {{"x", OwnType | OrComplex}},
       .outputs = {{"shape", OwnType}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = dynamicShape,
       .summary = "The shape of x, in int64",
       .fusion = Fusion::Index,
       .isExpandable = false},
      {.names = {"ConcatOffset"},
       .inputs = {{"x", Variadic | OwnType | OrComplex}},
       .attrs = {{"axis", AttrType::Integer, int64_t(0)}},
       .outputs = {{"offsets", OwnType}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = concatOffset,
       .summary = "Where each input starts in their concatenation, as int64 [n, rank]",
       .fusion = Fusion::Index,
       .isExpandable = false},
      {.names = {"Range"},
       .inputs = {{"start", Scalar | OwnType},
                  {"limit", Scalar | OwnType},
                  {"delta", Scalar | OwnType}},
       .outputs = {{"y", OwnType}},
       .types = gk::Domain::Number,
       .formats = {kDefaultFormat},
       .expand = range,
       .summary = "start + k·delta for k < ⌈(limit − start)/delta⌉; all three carry a value",
       .isExpandable = false},
      {.names = {"OneHot"},
       .kind = OpKind::Primitive,
       .inputs = {{"indices"}, {"depth", Setting}, {"on"}, {"off"}},
       .attrs = oneHotAttrs,
       .expand = oneHotPrimitive,
       .summary = kOneHotSummary},
      {.names = {"OneHot"},
       .inputs = {{"indices", OwnType},
                  {"depth", Setting},
                  {"on", Scalar | OwnType},
                  {"off", Scalar | OwnType}},
       .attrs = oneHotAttrs,
       .outputs = {{"y", OwnType}},
       .types = gk::Domain::Number,
       .formats = {kDefaultFormat},
       .expand = oneHot,
       .summary = kOneHotSummary},
  };
}

} // namespace opweld::expanders
