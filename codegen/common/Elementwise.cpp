#include "codegen/common/Elementwise.h"

#include "codegen/common/math/Conversion.h"
#include "codegen/common/math/Division.h"
#include "codegen/common/math/Exponential.h"
#include "codegen/common/math/Halves.h"
#include "codegen/common/math/Logarithm.h"
#include "codegen/common/math/Ordering.h"
#include "codegen/common/math/Power.h"
#include "codegen/common/math/Trigonometry.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace opweld::codegen {

Type storageType(Type element) {
  if (isa<FloatType>(element) && !element.isBF16())
    return element;
  return IntegerType::get(element.getContext(), 8 * gk::byteWidth(element));
}

Type registerType(Type element) {
  if (isa<FloatType>(element))
    return element.isF64() ? element : Float32Type::get(element.getContext());
  return IntegerType::get(element.getContext(), element.getIntOrFloatBitWidth());
}

Value emitDecode(Builder &b, Value stored, Type element) {
  Lanes x(b, stored, /*isUnsigned=*/true);
  if (element.isBF16())
    return (x.toInteger(32) << 16).asFloat().value();
  return (element.isInteger(1) ? x != 0 : x.to(registerType(element))).value();
}

Value emitEncode(Builder &b, Value value, Type element) {
  Lanes x(b, value);
  if (element.isF16())
    return narrowToHalf(x).value();
  if (element.isBF16())
    x = x.bits().asUnsigned() >> 16;
  return x.to(storageType(element)).value();
}

/// The register form of the `element` that has the bits of `stored`.
static Value decodeBits(Builder &b, Value stored, Type element) {
  Type type = storageType(element);
  if (auto vector = dyn_cast<VectorType>(stored.getType()))
    type = vector.clone(type);
  if (type != stored.getType())
    stored = arith::BitcastOp::create(b, type, stored);
  return emitDecode(b, stored, element);
}

Value emitConstant(Builder &b, TypedAttr value, int64_t lanes) {
  Type type = registerType(value.getType());
  auto real = dyn_cast<FloatAttr>(value);
  if (real && real.getValue().isSignaling()) { // A double would make it quiet.
    APInt bits = real.getValue().bitcastToAPInt();
    auto pattern = IntegerAttr::get(b.getIntegerType(bits.getBitWidth()), bits);
    return decodeBits(b, emitConstant(b, pattern, lanes), real.getType());
  }
  if (real)
    value = FloatAttr::get(type, real.getValueAsDouble());
  else
    value = IntegerAttr::get(type, cast<IntegerAttr>(value).getValue());
  if (lanes > 0)
    value = cast<TypedAttr>(DenseElementsAttr::get(VectorType::get(lanes, type), Attribute(value)));
  return arith::ConstantOp::create(b, value);
}

/// Whether operands that are numbers of a 16-bit float type always give another one.
static bool isExact(gk::MapKind kind) {
  using enum gk::MapKind;
  return llvm::is_contained({Copy, Select, Mod, Max, Min, Neg, Abs, Sign, CopySign, Floor, Round},
                            kind);
}

/// Whether `x` is a cast of a bool, as a dropout's mask is. A product with it needs no rounding.
static bool isZeroOrOne(Lanes x) {
  auto choice = x.value().getDefiningOp<arith::SelectOp>();
  auto is = [&](Value value, double number) {
    auto known = dyn_cast_or_null<FloatAttr>(x.with(value).knownConstant());
    return known && known.getValue().isExactlyValue(number);
  };
  return choice && is(choice.getTrueValue(), 1) && is(choice.getFalseValue(), 0);
}

/// A count that is negative, or not below the width, shifts every bit out.
static Lanes shifted(Lanes x, Lanes count, bool isLeft) {
  Lanes fits = count.asUnsigned() < x.width();
  Lanes bounded = select(fits, count, x.width() - 1);
  Lanes result = isLeft ? x << bounded : x >> bounded;
  return isLeft || x.isUnsigned() ? select(fits, result, 0) : result;
}

/// The function in the precision of the registers. The last operand is `y`, so `x` for a unary one.
// NOLINTNEXTLINE(readability-function-size): one line for each kind, checked for completeness.
static Lanes apply(gk::MapKind kind, const LanesList &operands, Powers powers) {
  Lanes x = operands.front();
  Lanes y = operands.back();
  using enum gk::MapKind;
  switch (kind) {
  case Copy:
  case Cast:
  case Bitcast:
    return x;
  case Select:
    return select(x, operands[1], y);
  case Add:
    return powers == Powers::NotTiny ? addToPower(x, y) : x + y;
  case Sub:
    return x - y;
  case Mul:
    return x * y;
  case Div:
    return divide(x, y);
  case FloorDiv:
    return floorDivide(x, y);
  case FloorMod:
    return floorMod(x, y);
  case Mod:
    return mod(x, y);
  case Max:
    return maximum(x, y);
  case Min:
    return minimum(x, y);
  case Pow:
    return pow(x, y, powers);
  case Neg:
    return -x;
  case Abs:
    return abs(x);
  case Sign:
    return sign(x);
  case CopySign:
    return copySign(x, y);
  case Fma:
    return fma(x, operands[1], y);
  case Atan2:
    return atan2(x, y);
  case Hypot:
    return hypot(x, y);
  case Floor:
    return floor(x);
  case Round:
    return roundEven(x);
  case Sqrt:
    return sqrt(x);
  case Rsqrt:
    return 1 / sqrt(x);
  case Exp:
    return exp(x, powers);
  case Expm1:
    return expm1(x);
  case Log:
    return log(x);
  case Log2:
    return log2(x);
  case Log10:
    return log10(x);
  case Log1p:
    return log1p(x);
  case Tanh:
    return tanh(x);
  case Erf:
    return erf(x);
  case Sin:
    return sin(x);
  case Cos:
    return cos(x);
  case Asin:
    return asin(x);
  case Acos:
    return acos(x);
  case Atan:
    return atan(x);
  case Asinh:
    return asinh(x);
  case Acosh:
    return acosh(x);
  case Equal:
    return x == y;
  case NotEqual:
    return x != y;
  case Less:
    return x < y;
  case LessEqual:
    return x <= y;
  case Greater:
    return x > y;
  case GreaterEqual:
    return x >= y;
  case IsNan:
    return isNan(x);
  case IsInf:
    return abs(x) == kInfinity;
  case IsFinite:
    return abs(x) < kInfinity;
  case And:
    return x & y;
  case Or:
    return x | y;
  case Not:
    return ~x;
  case Xor:
    return x ^ y;
  case ShiftLeft:
    return shifted(x, y, /*isLeft=*/true);
  case ShiftRight:
    return shifted(x, y, /*isLeft=*/false);
  }
  llvm_unreachable("unknown elementwise function");
}

Value emitMap(Builder &b, gk::MapKind kind, ValueRange operands, Type element, Type result,
              Facts facts) {
  if (kind == gk::MapKind::Bitcast)
    return decodeBits(b, emitEncode(b, operands.front(), element), result);
  LanesList lanes;
  for (Value operand : operands)
    lanes.emplace_back(b, operand, element.isUnsignedInteger());
  // A half that is a NaN has its sign only before it is widened.
  if (kind == gk::MapKind::CopySign && element.isF16())
    lanes[1] = select(narrowToHalf(lanes[1]).bits() < 0, lanes[1].constant(-1), 1);
  if (element.isF16() && result.isInteger(1) && lanes.size() == 2)
    llvm::transform(lanes, lanes.begin(), keptWide);
  Lanes value = apply(kind, lanes, facts.powers);
  if (kind == gk::MapKind::Cast)
    return convert(value, element, result, facts.nans).value();
  bool masks = kind == gk::MapKind::Mul && llvm::any_of(lanes, isZeroOrOne);
  return (isExact(kind) || masks ? value : roundTo(value, result, facts.nans)).value();
}

Value multiplyAdd(Builder &b, Type element, Value x, Value y, Value sum) {
  if (isa<FloatType>(element))
    return emitMap(b, gk::MapKind::Fma, {x, y, sum}, element, element);
  Value product = emitMap(b, gk::MapKind::Mul, {x, y}, element, element);
  return emitMap(b, gk::MapKind::Add, {product, sum}, element, element);
}

} // namespace opweld::codegen
