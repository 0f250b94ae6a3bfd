// The primitives that apply one function to each element.

#include "expanders/ElementTypes.h"
#include "expanders/ops/Families.h"

#include <cmath>
#include <limits>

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
  if (info.domain == gk::Domain::Bits)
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

/// Compares a uint64 and a signed integer, whose common type is a float that would round them.
Tensor compareAcrossSigns(MapKind kind, const Results &pair) {
  size_t unsignedSide = pair[0].element().isUnsignedInteger() ? 0 : 1;
  Tensor withSign = pair[1 - unsignedSide];
  Results againstZero = pair;
  againstZero[unsignedSide] = withSign.builder().scalar(0, withSign.element());
  Tensor ifNegative = map(kind, againstZero);
  Tensor otherwise = map(kind, castAll(pair, pair[unsignedSide].element()));
  return select(withSign < 0, ifNegative, otherwise);
}

Results apply(const OpCall &op, MapKind kind) {
  Type element = computeType(op, kind, op.inputs());
  if (gk::infoOf(kind).isPredicate && op.inputs().size() == 2 && isFloat(element) &&
      llvm::all_of(op.inputs(), [](Tensor x) { return isa<IntegerType>(x.element()); }))
    return {compareAcrossSigns(kind, alignedInputs(op))};
  // As in NumPy, the sum of bools is their "or" and the product is their "and".
  if (isBool(element) && (kind == MapKind::Add || kind == MapKind::Mul))
    kind = kind == MapKind::Add ? MapKind::Or : MapKind::And;
  return {map(kind, castAll(alignedInputs(op), element))};
}

template <MapKind Kind>
Results function(OpCall &op) {
  return apply(op, Kind);
}

/// Unlike the logical ops, which test for zero, these keep the operands' bits.
template <MapKind Kind>
Results bitwise(OpCall &op) {
  gk::Domain domain = gk::infoOf(Kind).domain;
  Type first = op.inputs().front().element();
  Type last = op.inputs().back().element();
  Type element = promote(first, last);
  if (gk::contains(domain, element))
    return {map(Kind, castAll(alignedInputs(op), element))};
  if (isFloat(element) && !isFloat(first) && !isFloat(last))
    return op.refuse("no integer type holds both {0} and {1}", nameOf(first), nameOf(last));
  return op.refuse("an operand is {0}, but must be {1}", nameOf(isFloat(first) ? first : last),
                   gk::describe(domain));
}

/// Integers are whole already, and the largest ones would not survive a trip through a float.
Results roundDown(OpCall &op) {
  return isFloat(op.input(0).element()) ? apply(op, MapKind::Floor) : Results{op.input(0)};
}

/// round(x·10^d)/10^d. An x for which the product overflows has no such decimals to lose.
Results roundToDecimals(OpCall &op) {
  constexpr int64_t kMaxDecimals = std::numeric_limits<float>::max_exponent10;
  Tensor x = op.input(0);
  int64_t decimals = op.integer("decimals");
  if (decimals >= 0 && !isFloat(x.element()))
    return {x};
  if (decimals == 0)
    return {map(MapKind::Round, {castTo(x, computeType(op, MapKind::Round, x))})};
  if (!isFloat(x.element()) || decimals < -kMaxDecimals || decimals > kMaxDecimals)
    return op.decline("decimals is {0}, but must be within ±{1}, and not negative for integers",
                      decimals, kMaxDecimals);
  x = castTo(x, widened(computeType(op, MapKind::Round, x)));
  double scale = std::pow(10.0, std::abs(decimals));
  if (decimals < 0)
    return {map(MapKind::Round, {x / scale}) * scale};
  Tensor scaled = x * scale;
  return {select(map(MapKind::IsFinite, {scaled}), map(MapKind::Round, {scaled}) / scale, x)};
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
                Results (*expand)(OpCall &), StringRef summary) {
  return {.names = std::move(names),
          .kind = OpKind::Primitive,
          .inputs = std::move(inputs),
          .outputs = {{"result"}},
          .expand = expand,
          .summary = summary};
}

} // namespace

OpRows elementwisePrimitives() {
  using enum MapKind;
  using enum Operand::Trait;
  const std::vector<Operand> one = {{"x"}};
  const std::vector<Operand> two = {{"x"}, {"y"}};
  const std::vector<Operand> oneComplex = {{"x", OrComplex}};
  const std::vector<Operand> twoComplex = {{"x", OrComplex}, {"y", OrComplex}};
  return {
      primitive({"Add", "TensorAdd"}, twoComplex, function<Add>, "x + y"),
      primitive({"Sub"}, twoComplex, function<Sub>, "x − y"),
      primitive({"Mul"}, twoComplex, function<Mul>, "xy"),
      primitive({"RealDiv", "Div"}, twoComplex, function<Div>, "x/y; integers round toward zero"),
      primitive({"FloorDiv"}, two, function<FloorDiv>, "⌊x/y⌋"),
      primitive({"FloorMod"}, two, function<FloorMod>, "The remainder with the sign of y"),
      primitive({"Mod"}, two, function<Mod>, "The remainder with the sign of x"),
      primitive({"Maximum"}, two, function<Max>, "The larger, or NaN if either is"),
      primitive({"Minimum"}, two, function<Min>, "The smaller, or NaN if either is"),
      primitive({"Pow"}, twoComplex, function<Pow>, "xʸ"),
      primitive({"Atan2"}, two, function<Atan2>, "The angle of the point (y, x)"),
      primitive({"AddN"}, {{"x", Variadic | OrComplex}}, addN, "The sum"),

      primitive({"Neg"}, oneComplex, function<Neg>, "−x"),
      primitive({"Abs"}, oneComplex, function<Abs>, "The magnitude"),
      primitive({"Sign"}, oneComplex, function<Sign>,
                "−1, 0 or 1; x/abs(x) for a complex x that is not 0"),
      primitive({"Floor"}, one, roundDown, "⌊x⌋"),
      {.names = {"Round"},
       .kind = OpKind::Primitive,
       .inputs = {{"x"}, {"decimals", Setting}},
       .attrs = {{"decimals", AttrType::Integer, int64_t{0}}},
       .outputs = {{"result"}},
       .expand = roundToDecimals,
       .summary = "The nearest multiple of 10^−decimals, ties to even"},
      primitive({"Reciprocal"}, oneComplex, reciprocal, "1/x"),
      primitive({"Sqrt"}, oneComplex, function<Sqrt>, "√x"),
      primitive({"Rsqrt"}, oneComplex, function<Rsqrt>, "1/√x"),
      primitive({"Exp"}, oneComplex, function<Exp>, "eˣ"),
      primitive({"Expm1"}, oneComplex, function<Expm1>, "eˣ − 1"),
      primitive({"Log"}, oneComplex, function<Log>, "ln x"),
      primitive({"Tanh"}, oneComplex, function<Tanh>, "tanh x"),
      primitive({"Erf"}, one, function<Erf>, "erf x"),
      primitive({"Sin"}, oneComplex, function<Sin>, "sin x"),
      primitive({"Cos"}, oneComplex, function<Cos>, "cos x"),
      primitive({"Asin"}, oneComplex, function<Asin>, "arcsin x"),
      primitive({"ACos"}, oneComplex, function<Acos>, "arccos x"),
      primitive({"Atan"}, oneComplex, function<Atan>, "arctan x"),
      primitive({"Asinh"}, oneComplex, function<Asinh>, "arsinh x"),
      primitive({"Acosh"}, oneComplex, function<Acosh>, "arcosh x"),

      primitive({"Equal"}, twoComplex, function<Equal>, "x = y"),
      primitive({"NotEqual"}, twoComplex, function<NotEqual>, "x ≠ y"),
      primitive({"Less"}, two, function<Less>, "x < y"),
      primitive({"LessEqual"}, two, function<LessEqual>, "x ≤ y"),
      primitive({"Greater"}, two, function<Greater>, "x > y"),
      primitive({"GreaterEqual"}, two, function<GreaterEqual>, "x ≥ y"),
      primitive({"IsNan"}, one, function<IsNan>, "Whether x is NaN"),
      primitive({"IsInf"}, one, function<IsInf>, "Whether x is infinite"),
      primitive({"IsFinite"}, one, function<IsFinite>, "Whether x is finite"),
      primitive({"LogicalAnd"}, two, function<And>, "x and y"),
      primitive({"LogicalOr"}, two, function<Or>, "x or y"),
      primitive({"LogicalNot"}, one, function<Not>, "not x"),

      primitive({"BitwiseAnd"}, two, bitwise<And>, "The bits that are set in both"),
      primitive({"BitwiseOr"}, two, bitwise<Or>, "The bits that are set in either"),
      primitive({"BitwiseXor"}, two, bitwise<Xor>, "The bits that differ"),
      primitive({"Invert"}, one, bitwise<Not>, "x with every bit flipped"),
      primitive({"LeftShift"}, two, bitwise<ShiftLeft>, "x·2ʸ, wrapped"),
      primitive({"RightShift"}, two, bitwise<ShiftRight>, "⌊x/2ʸ⌋"),

      primitive({"Select"}, {{"condition"}, {"x", OrComplex}, {"y", OrComplex}}, choose,
                "x where condition is not zero, else y"),
      primitive({"Cast"}, {{"x", OrComplex}, {"dst_type", Unused}}, convert,
                "x in the declared type"),
  };
}

} // namespace opweld::expanders
