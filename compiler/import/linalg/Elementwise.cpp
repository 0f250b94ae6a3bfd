// The ops of `arith` and `math`, as formulas on whole tensors.

#include "compiler/import/linalg/Composites.h"
#include "compiler/import/linalg/Conditions.h"
#include "compiler/import/linalg/FunctionImporter.h"
#include "compiler/import/linalg/Integers.h"
#include "expanders/Elementary.h"
#include "ir/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

using enum gk::MapKind;
using Operands = ArrayRef<Tensor>;

/// How an op sees its operands. Its result is then rounded or wrapped to its own type.
enum class Reading : uint8_t {
  AsGiven,
  Signed,
  Unsigned,
  /// In at least f32, for a formula of several steps.
  Widened,
};

struct Function {
  StringLiteral name;
  Tensor (*formula)(Operands x);
  Reading reading = Reading::AsGiven;
};

template <gk::MapKind Kind>
Tensor apply(Operands x) {
  return map(Kind, x);
}
Tensor same(Operands x) { return x[0]; }
template <Tensor (*Formula)(Tensor)>
Tensor unary(Operands x) {
  return Formula(x[0]);
}
Tensor floorOf(Tensor x) { return map(Floor, {x}); }
Tensor withSignOf(Tensor magnitude, Tensor y) { return map(CopySign, {magnitude, y}); }

template <gk::MapKind Kind>
Tensor ignoringNan(Operands x) {
  return select(isNan(x[0]), x[1], select(isNan(x[1]), x[0], map(Kind, x)));
}

Tensor roundedUpQuotient(Operands x) { return ceilingQuotient(x[0], x[1]); }

Tensor roundHalfAway(Operands x) {
  Tensor whole = floorOf(abs(x[0]));
  return withSignOf(select(abs(x[0]) - whole < 0.5, whole, whole + 1), x[0]);
}

/// The exponent must reach `pow` unrounded, or an odd one may turn even.
Tensor wholePower(Operands x) {
  auto constant = dyn_cast_or_null<IntegerAttr>(gk::splatOf(x[1].value()));
  unsigned bits =
      constant ? constant.getValue().getSignificantBits() : x[1].element().getIntOrFloatBitWidth();
  auto fitsIn = [&](Type real) { return bits <= cast<FloatType>(real).getFPMantissaWidth(); };
  Type real = fitsIn(x[0].element()) ? x[0].element() : x[0].builder().ops.getF64Type();
  Tensor base = castTo(x[0], real);
  auto power = [&](Tensor n) { return map(Pow, {base, castTo(n, real)}); };
  Tensor n = withSign(x[1], /*isUnsigned=*/false);
  if (fitsIn(real))
    return power(n);
  // An f64 holds all but the last 11 bits. Both parts have one sign, so 0 never meets infinity.
  Tensor low = map(Mod, {n, 1 << 11});
  return power(n - low) * power(low);
}

Tensor isNormal(Operands x) {
  auto type = cast<FloatType>(x[0].element());
  double least = APFloat::getSmallestNormalized(type.getFloatSemantics()).convertToDouble();
  return map(And, {map(IsFinite, x), least <= abs(x[0])});
}

using enum Reading;

constexpr Function kFunctions[] = {
    {"arith.addf", apply<Add>},
    {"arith.subf", apply<Sub>},
    {"arith.mulf", apply<Mul>},
    {"arith.divf", apply<Div>},
    {"arith.remf", apply<Mod>},
    {"arith.negf", apply<Neg>},
    {"arith.maximumf", apply<Max>},
    {"arith.minimumf", apply<Min>},
    {"arith.maxnumf", ignoringNan<Max>},
    {"arith.minnumf", ignoringNan<Min>},
    {"arith.select", apply<Select>},
    {"arith.addi", apply<Add>, Signed},
    {"arith.subi", apply<Sub>, Signed},
    {"arith.muli", apply<Mul>, Signed},
    {"arith.divsi", apply<Div>, Signed},
    {"arith.divui", apply<Div>, Unsigned},
    {"arith.floordivsi", apply<FloorDiv>, Signed},
    {"arith.ceildivsi", roundedUpQuotient, Signed},
    {"arith.ceildivui", roundedUpQuotient, Unsigned},
    {"arith.remsi", apply<Mod>, Signed},
    {"arith.remui", apply<Mod>, Unsigned},
    {"arith.maxsi", apply<Max>, Signed},
    {"arith.maxui", apply<Max>, Unsigned},
    {"arith.minsi", apply<Min>, Signed},
    {"arith.minui", apply<Min>, Unsigned},
    {"arith.andi", apply<And>},
    {"arith.ori", apply<Or>},
    {"arith.xori", apply<Xor>},
    {"arith.shli", apply<ShiftLeft>, Signed},
    {"arith.shrui", apply<ShiftRight>, Unsigned},
    {"arith.shrsi", apply<ShiftRight>, Signed},
    {"arith.extf", same},
    {"arith.truncf", same},
    {"arith.trunci", same},
    {"arith.fptosi", same},
    {"arith.extsi", same, Signed},
    {"arith.sitofp", same, Signed},
    {"arith.index_cast", same, Signed},
    {"arith.extui", same, Unsigned},
    {"arith.uitofp", same, Unsigned},
    {"arith.index_castui", same, Unsigned},
    {"math.absf", apply<Abs>},
    {"math.absi", apply<Abs>, Signed},
    {"math.acos", apply<Acos>},
    {"math.acosh", apply<Acosh>},
    {"math.asin", apply<Asin>},
    {"math.asinh", apply<Asinh>},
    {"math.atan", apply<Atan>},
    {"math.atan2", apply<Atan2>},
    {"math.atanh", unary<inverseHyperbolicTangent>, Widened},
    {"math.cbrt", unary<cubeRoot>, Widened},
    {"math.ceil", unary<roundUp>},
    {"math.clampf", [](Operands x) { return maximum(minimum(x[0], x[2]), x[1]); }},
    {"math.copysign", apply<CopySign>},
    {"math.cos", apply<Cos>},
    {"math.cosh", unary<hyperbolicCosine>, Widened},
    {"math.ctlz", unary<countLeadingZeros>},
    {"math.ctpop", unary<countOnes>},
    {"math.cttz", unary<countTrailingZeros>},
    {"math.erf", apply<Erf>},
    {"math.erfc", [](Operands x) { return expandOp("Erfc", x); }},
    {"math.exp", apply<Exp>},
    {"math.exp2", [](Operands x) { return exp2(x[0]); }},
    {"math.expm1", apply<Expm1>},
    {"math.floor", apply<Floor>},
    {"math.fma", apply<Fma>},
    {"math.fpowi", wholePower, Widened},
    {"math.ipowi", apply<Pow>, Signed},
    {"math.isfinite", apply<IsFinite>},
    {"math.isinf", apply<IsInf>},
    {"math.isnan", apply<IsNan>},
    {"math.isnormal", isNormal},
    {"math.log", apply<Log>},
    {"math.log10", apply<Log10>},
    {"math.log1p", apply<Log1p>},
    {"math.log2", apply<Log2>},
    {"math.powf", apply<Pow>},
    {"math.round", roundHalfAway},
    {"math.roundeven", apply<Round>},
    {"math.rsqrt", apply<Rsqrt>},
    {"math.sin", apply<Sin>},
    {"math.sinh", unary<hyperbolicSine>, Widened},
    {"math.sqrt", apply<Sqrt>},
    {"math.tan", unary<tangent>, Widened},
    {"math.tanh", apply<Tanh>},
    {"math.trunc", unary<roundTowardZero>},
};

Results read(Operands operands, Reading reading) {
  return llvm::map_to_vector<4>(operands, [&](Tensor x) {
    if (reading == Signed || reading == Unsigned)
      return withSign(x, reading == Unsigned);
    if (reading == AsGiven || !isFloat(x.element()))
      return x;
    return castTo(x, widened(x.element()));
  });
}

Tensor compare(arith::CmpIPredicate predicate, Operands x) {
  // In the order of the predicates.
  constexpr gk::MapKind kKinds[] = {Equal,        NotEqual, Less,      LessEqual, Greater,
                                    GreaterEqual, Less,     LessEqual, Greater,   GreaterEqual};
  Reading reading = predicate <= arith::CmpIPredicate::ne    ? AsGiven
                    : predicate <= arith::CmpIPredicate::sge ? Signed
                                                             : Unsigned;
  return map(kKinds[llvm::to_underlying(predicate)], read(x, reading));
}

Tensor compare(arith::CmpFPredicate predicate, Operands x) {
  using enum arith::CmpFPredicate;
  using Predicate = arith::CmpFPredicate;
  // The first of each holds where the function does, and the second where it does not.
  constexpr std::tuple<Predicate, Predicate, gk::MapKind> kOpposites[] = {{OEQ, UNE, Equal},
                                                                          {OGT, ULE, Greater},
                                                                          {OGE, ULT, GreaterEqual},
                                                                          {OLT, UGE, Less},
                                                                          {OLE, UGT, LessEqual}};
  for (auto [ordered, unordered, kind] : kOpposites)
    if (predicate == ordered || predicate == unordered)
      return predicate == ordered ? map(kind, x) : map(Not, {map(kind, x)});
  Tensor holds = predicate == ONE || predicate == UEQ   ? map(Or, {map(Less, x), map(Greater, x)})
                 : predicate == UNO || predicate == ORD ? map(Or, {isNan(x[0]), isNan(x[1])})
                                                        : x[0] < x[0];
  return llvm::is_contained({ONE, UNO, AlwaysFalse}, predicate) ? holds : map(Not, {holds});
}

/// A cast that keeps the bits. Between dialects, it may change only an integer's sign.
Tensor reinterpret(Operation *op, Operands x) {
  Type to = elementFor(op->getResult(0).getType());
  Type from = x[0].element();
  bool keepsBits = from.getIntOrFloatBitWidth() == to.getIntOrFloatBitWidth() &&
                   (from == to || (isa<IntegerType>(from) && isa<IntegerType>(to)) ||
                    !isa<UnrealizedConversionCastOp>(op));
  if (keepsBits &&
      isa<TensorType>(op->getResult(0).getType()) == isa<TensorType>(op->getOperand(0).getType()) &&
      declaredSizes(op->getResult(0).getType()).size() ==
          declaredSizes(op->getOperand(0).getType()).size())
    return isFloat(from) || isFloat(to) ? bitcast(x[0], to) : x[0];
  return x[0].builder().decline("reading {0} as {1} is not supported", op->getOperand(0).getType(),
                                op->getResult(0).getType());
}

std::optional<Tensor> compute(TensorBuilder &builder, Operation *op, Operands x) {
  StringRef name = op->getName().getStringRef();
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return compare(comparison.getPredicate(), x);
  if (auto comparison = dyn_cast<arith::CmpFOp>(op))
    return compare(comparison.getPredicate(), x);
  if (name == "affine.apply") {
    AffineMap affine = op->getAttrOfType<AffineMapAttr>("map").getValue();
    return evaluate(builder, affine.getResult(0), x, affine.getNumDims());
  }
  if (x.size() == 1 &&
      (isa<arith::BitcastOp, UnrealizedConversionCastOp>(op) || name == "tensor.bitcast"))
    return reinterpret(op, x);
  if (isa<arith::FPToUIOp>(op)) {
    unsigned bits = elementFor(op->getResult(0).getType()).getIntOrFloatBitWidth();
    return castTo(x[0], builder.ops.getIntegerType(std::max(bits, 8U), /*isSigned=*/false));
  }
  if (auto narrowing = dyn_cast<arith::TruncFOp>(op))
    if (auto mode = narrowing.getRoundingmode();
        mode && mode != arith::RoundingMode::to_nearest_even)
      return builder.decline("it rounds {0}, but only to_nearest_even is supported",
                             arith::stringifyRoundingMode(*mode));
  const auto *function =
      llvm::find_if(kFunctions, [&](const Function &f) { return f.name == name; });
  if (function == std::end(kFunctions))
    return std::nullopt;
  Results operands = read(x, function->reading);
  return builder.failed() ? builder.poison() : function->formula(operands);
}

/// Empty for an op that is not known.
Results computeAll(TensorBuilder &builder, Operation *op, Operands x) {
  if (isa<math::SincosOp>(op))
    return {map(Sin, x), map(Cos, x)};
  if (isa<arith::AddUIExtendedOp>(op)) {
    Results terms = read(x, Unsigned);
    Tensor total = wrapTo(terms[0] + terms[1], x[0].element());
    return {total, withSign(total, /*isUnsigned=*/true) < terms[0]};
  }
  if (isa<arith::MulSIExtendedOp, arith::MulUIExtendedOp>(op)) {
    Results factors = read(x, isa<arith::MulSIExtendedOp>(op) ? Signed : Unsigned);
    return {factors[0] * factors[1], highProduct(factors[0], factors[1])};
  }
  std::optional<Tensor> y = op->getNumResults() == 1 ? compute(builder, op, x) : std::nullopt;
  return y ? Results{*y} : Results();
}

} // namespace

bool importElementwiseOp(FunctionImporter &importer, Operation *op) {
  Results x = importer.tensorsOf(op->getOperands());
  if (importer.builder.failed())
    return true;
  Results results = computeAll(importer.builder, op, x);
  for (auto [value, y] : llvm::zip(op->getResults(), results))
    importer.define(value, wrapTo(y, elementFor(value.getType())));
  return !results.empty();
}

} // namespace opweld::imports
