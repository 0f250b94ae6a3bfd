// The primitives that apply one function to each element.

#include "expanders/ElementTypes.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

using gk::MapKind;

/// Reshapes a plain row [..., 1, N] or column [..., M, 1] so that it broadcasts against the tiles
/// [..., N/n0, M/m0, m0, n0] of a FRACTAL_NZ matrix.
Tensor alignWithTiles(Tensor plain, Tensor tiled) {
  Shape tiles = tiled.sizes(tiled.axesFrom(tiled.rank() - 4));
  Shape shape = commonShape(plain.shape(), {1, 1});
  Size columns = shape.pop_back_val();
  Size rows = shape.pop_back_val();
  TensorBuilder &builder = plain.builder();
  if (rows == 1 && columns == 1)
    shape.append(4, 1);
  else if (rows == 1 && builder.unify(columns, tiles[0] * tiles[3]))
    shape.append({tiles[0], 1, 1, tiles[3]});
  else if (columns == 1 && builder.unify(rows, tiles[1] * tiles[2]))
    shape.append({1, tiles[1], tiles[2], 1});
  else
    return builder.fail("the shape {0} is no row or column of the FRACTAL_NZ matrix {1}",
                        plain.str(), tiled.str());
  return reshape(plain, shape);
}

Results alignedInputs(const OpCall &op) {
  Results inputs(op.inputs());
  auto positions = llvm::seq(inputs.size());
  auto tiled = llvm::find_if(
      positions, [&](size_t k) { return op.format(k) == kFractalNz && inputs[k].rank() >= 4; });
  if (tiled != positions.end())
    for (size_t k : positions)
      if (op.format(k) != kFractalNz && inputs[k].count() != 1)
        inputs[k] = alignWithTiles(inputs[k], inputs[*tiled]);
  return inputs;
}

/// The type that `kind` is computed in. Floats are at least as wide as a declared float result.
Type computeType(const OpCall &op, MapKind kind, ArrayRef<Tensor> operands) {
  gk::MapInfo info = gk::infoOf(kind);
  if (info.domain == gk::Domain::Bool)
    return op.builder.ops.getI1Type();
  Type element = operands.front().element();
  for (const Tensor &operand : operands)
    element = promote(element, operand.element());
  if (info.domain == gk::Domain::Float)
    element = floatFor(element);
  Type result = op.declared().element;
  return !info.isPredicate && isFloat(element) && isFloat(result) ? promote(element, result)
                                                                  : element;
}

Results castAll(ArrayRef<Tensor> operands, Type element) {
  return llvm::map_to_vector<4>(operands, [&](Tensor x) { return castTo(x, element); });
}

Results apply(const OpCall &op, MapKind kind) {
  Type element = computeType(op, kind, op.inputs());
  // As in NumPy, the sum of bools is their "or" and the product is their "and".
  if (isBool(element) && (kind == MapKind::Add || kind == MapKind::Mul))
    kind = kind == MapKind::Add ? MapKind::Or : MapKind::And;
  return {map(kind, castAll(alignedInputs(op), element))};
}

template <MapKind Kind>
Results function(OpCall &op) {
  return apply(op, Kind);
}

/// Integers are whole already, and the largest ones would not survive a trip through a float.
template <MapKind Kind>
Results toWhole(OpCall &op) {
  return isFloat(op.input(0).element()) ? apply(op, Kind) : Results{op.input(0)};
}

Results reciprocal(OpCall &op) {
  Tensor x = castTo(op.input(0), floatFor(op.input(0).element()));
  return {1 / castTo(x, computeType(op, MapKind::Div, x))};
}

Results addN(OpCall &op) {
  Type element = widened(computeType(op, MapKind::Add, op.inputs()));
  return {addAll(castAll(alignedInputs(op), element))};
}

Results choose(OpCall &op) {
  Type element = computeType(op, MapKind::Select, op.inputs().drop_front());
  Results inputs = alignedInputs(op);
  Tensor condition = castTo(inputs[0], op.builder.ops.getI1Type());
  Results choices = castAll(ArrayRef(inputs).drop_front(), element);
  return {select(condition, choices[0], choices[1])};
}

/// Every primitive's result is cast to its declared type, which is all that Cast does.
Results convert(OpCall &op) { return {op.input(0)}; }

OpRow primitive(std::vector<StringRef> names, std::vector<Operand> inputs,
                Results (*expand)(OpCall &)) {
  return {.names = std::move(names),
          .kind = OpKind::Primitive,
          .inputs = std::move(inputs),
          .outputs = {{"result"}},
          .expand = expand};
}

} // namespace

OpRows elementwisePrimitives() {
  using enum MapKind;
  const std::vector<Operand> one = {{"x"}};
  const std::vector<Operand> two = {{"x"}, {"y"}};
  return {
      primitive({"Add", "TensorAdd"}, two, function<Add>),
      primitive({"Sub"}, two, function<Sub>),
      primitive({"Mul"}, two, function<Mul>),
      primitive({"RealDiv", "Div"}, two, function<Div>),
      primitive({"FloorDiv"}, two, function<FloorDiv>),
      primitive({"FloorMod"}, two, function<FloorMod>),
      primitive({"Mod"}, two, function<Mod>),
      primitive({"Maximum"}, two, function<Max>),
      primitive({"Minimum"}, two, function<Min>),
      primitive({"Pow"}, two, function<Pow>),
      primitive({"Atan2"}, two, function<Atan2>),
      primitive({"AddN"}, {{"x", Operand::Variadic}}, addN),

      primitive({"Neg"}, one, function<Neg>),
      primitive({"Abs"}, one, function<Abs>),
      primitive({"Sign"}, one, function<Sign>),
      primitive({"Floor"}, one, toWhole<Floor>),
      primitive({"Round"}, one, toWhole<Round>),
      primitive({"Reciprocal"}, one, reciprocal),
      primitive({"Sqrt"}, one, function<Sqrt>),
      primitive({"Rsqrt"}, one, function<Rsqrt>),
      primitive({"Exp"}, one, function<Exp>),
      primitive({"Expm1"}, one, function<Expm1>),
      primitive({"Log"}, one, function<Log>),
      primitive({"Tanh"}, one, function<Tanh>),
      primitive({"Erf"}, one, function<Erf>),
      primitive({"Sin"}, one, function<Sin>),
      primitive({"Cos"}, one, function<Cos>),
      primitive({"Asin"}, one, function<Asin>),
      primitive({"ACos"}, one, function<Acos>),
      primitive({"Atan"}, one, function<Atan>),
      primitive({"Asinh"}, one, function<Asinh>),
      primitive({"Acosh"}, one, function<Acosh>),

      primitive({"Equal"}, two, function<Equal>),
      primitive({"NotEqual"}, two, function<NotEqual>),
      primitive({"Less"}, two, function<Less>),
      primitive({"LessEqual"}, two, function<LessEqual>),
      primitive({"Greater"}, two, function<Greater>),
      primitive({"GreaterEqual"}, two, function<GreaterEqual>),
      primitive({"IsNan"}, one, function<IsNan>),
      primitive({"IsInf"}, one, function<IsInf>),
      primitive({"IsFinite"}, one, function<IsFinite>),
      primitive({"LogicalAnd"}, two, function<And>),
      primitive({"LogicalOr"}, two, function<Or>),
      primitive({"LogicalNot"}, one, function<Not>),

      primitive({"Select"}, {{"condition"}, {"x"}, {"y"}}, choose),
      primitive({"Cast"}, {{"x"}, {"dst_type", Operand::Unused}}, convert),
  };
}

} // namespace opweld::expanders
