#include "compiler/reference/Functions.h"

#include "ir/MapKind.h"
#include "ir/SumOrder.h"

#include <cmath>

using namespace mlir;

namespace opweld::reference {
namespace {

using gk::MapKind;
using gk::ReduceKind;
using enum MapKind;

constexpr int kFunctionUlps = 4;
/// The C library's own error, which counts only beside f64.
constexpr int kLibraryUlps = 2;
/// No schedule of either target adds more terms one after another in the element type. A tree
/// or a merging of moments may follow.
constexpr int64_t kLongestChain = 256;
constexpr int64_t kRoundingsAfterChain = 8;
/// The fewest terms of a block whose total joins the others' without a wider type to do it in.
constexpr int64_t kShortestBlock = 16;

Number larger(Number x, Number y) {
  return std::isnan(x) || x > y || (x == y && std::signbit(y)) ? x : y;
}

/// The functions that mean the same for all types, and never round.
std::optional<Number> applyToAny(MapKind kind, ArrayRef<Number> operands) {
  Number x = operands.front();
  Number y = operands.back();
  switch (kind) {
  case Copy:
    return x;
  case Select:
    return x != 0 ? operands[1] : y;
  case Max:
    return larger(x, y);
  case Min:
    return -larger(-x, -y);
  case Sign:
    return std::isnan(x) ? x : (x > 0) - (x < 0);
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
    return std::isnan(x);
  case IsInf:
    return std::isinf(x);
  case IsFinite:
    return std::isfinite(x);
  default:
    return std::nullopt;
  }
}

uint64_t integerPower(Number base, Number exponent) {
  if (exponent < 0 && std::abs(base) != 1)
    return 0;
  uint64_t power = 1;
  uint64_t square = patternOf(base);
  for (uint64_t rest = patternOf(exponent); rest != 0; rest >>= 1, square *= square)
    if (rest & 1)
      power *= square;
  return power;
}

uint64_t divideIntegers(MapKind kind, Number x, Number y) {
  if (y == 0)
    return 0;
  uint64_t magnitude = patternOf(std::abs(x)) / patternOf(std::abs(y));
  Number quotient = (x < 0) == (y < 0) ? Number(magnitude) : -Number(magnitude);
  if ((kind == FloorDiv || kind == FloorMod) && (x < 0) != (y < 0) && quotient * y != x)
    quotient -= 1;
  return kind == Div || kind == FloorDiv ? patternOf(quotient)
                                         : patternOf(x) - patternOf(quotient) * patternOf(y);
}

uint64_t applyToIntegers(MapKind kind, Number x, Number y) {
  switch (kind) {
  case Add:
    return patternOf(x) + patternOf(y);
  case Sub:
    return patternOf(x) - patternOf(y);
  case Mul:
    return patternOf(x) * patternOf(y);
  case Pow:
    return integerPower(x, y);
  case Neg:
    return -patternOf(x);
  case Abs:
    return patternOf(std::abs(x));
  case And:
    return patternOf(x) & patternOf(y);
  case Or:
    return patternOf(x) | patternOf(y);
  case Not:
    return ~patternOf(x);
  case Xor:
    return patternOf(x) ^ patternOf(y);
  case ShiftLeft:
    return y < 0 || y >= 64 ? 0 : patternOf(x) << patternOf(y);
  case ShiftRight:
    return patternOf(std::floor(std::ldexp(x, y < 0 || y >= 64 ? -64 : -static_cast<int>(y))));
  default:
    return divideIntegers(kind, x, y);
  }
}

double flooredRemainder(double x, double y) {
  double rest = std::fmod(x, y);
  return std::copysign(rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest, y);
}

double flooredQuotient(double x, double y) {
  if (y == 0)
    return x / y;
  double rest = std::fmod(x, y);
  double whole = std::nearbyint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
  return std::copysign(whole, x / y);
}

/// The functions that are correctly rounded. f64 has more than twice the digits of f32, so
/// rounding twice does no harm, except after a fused multiply-add.
std::optional<double> applyRounded(MapKind kind, ArrayRef<Number> operands, bool isDouble) {
  auto x = static_cast<double>(operands.front());
  auto y = static_cast<double>(operands.back());
  switch (kind) {
  case Add:
    return x + y;
  case Sub:
    return x - y;
  case Mul:
    return x * y;
  case Div:
    return x / y;
  case Mod:
    return std::fmod(x, y);
  case FloorMod:
    return flooredRemainder(x, y);
  case Neg:
    return -x;
  case Abs:
    return std::abs(x);
  case CopySign:
    return std::copysign(x, y);
  case Floor:
    return std::floor(x);
  case Round:
    return std::nearbyint(x);
  case Sqrt:
    return std::sqrt(x);
  case Fma:
    return isDouble ? std::fma(x, static_cast<double>(operands[1]), y)
                    : std::fmaf(x, operands[1], y);
  default:
    return std::nullopt;
  }
}

double applyApproximated(MapKind kind, double x, double y) {
  switch (kind) {
  case FloorDiv:
    return flooredQuotient(x, y);
  case Pow:
    return std::pow(x, y);
  case Atan2:
    return std::atan2(x, y);
  case Hypot:
    return std::hypot(x, y);
  case Rsqrt:
    return 1 / std::sqrt(x);
  case Exp:
    return std::exp(x);
  case Expm1:
    return std::expm1(x);
  case Log:
    return std::log(x);
  case Log2:
    return std::log2(x);
  case Log10:
    return std::log10(x);
  case Log1p:
    return std::log1p(x);
  case Tanh:
    return std::tanh(x);
  case Erf:
    return std::erf(x);
  case Sin:
    return std::sin(x);
  case Cos:
    return std::cos(x);
  case Asin:
    return std::asin(x);
  case Acos:
    return std::acos(x);
  case Atan:
    return std::atan(x);
  case Asinh:
    return std::asinh(x);
  case Acosh:
    return std::acosh(x);
  default:
    llvm_unreachable("an elementwise function has no reference");
  }
}

} // namespace

Expected apply(MapKind kind, ArrayRef<Number> operands, const ElementType &type,
               const ElementType &result) {
  Number x = operands.front();
  if (kind == Cast)
    return {type.isFloat() || result.isFloat() || result.isBool() ? result.convert(x)
                                                                  : result.wrap(patternOf(x))};
  if (kind == Bitcast) {
    uint64_t bits = type.bitsOf(x);
    return {result.load(&bits, 0), 0,
            std::isnan(x) ? Expected::Leeway::Any : Expected::Leeway::None};
  }
  if (kind == CopySign && std::isnan(operands.back()))
    return {x, 0, Expected::Leeway::Sign};
  if (std::optional<Number> exact = applyToAny(kind, operands))
    return {*exact};
  if (!type.isFloat())
    return {type.wrap(applyToIntegers(kind, x, operands.back()))};
  if (std::optional<double> value = applyRounded(kind, operands, type.isDouble()))
    return {type.isDouble() ? *value : static_cast<float>(*value)};
  double value = applyApproximated(kind, x, operands.back());
  int ulps = kFunctionUlps + (type.isDouble() ? kLibraryUlps : 0);
  // In f64, a zero may be what the library made of half the smallest number.
  bool isExact = value == 0 && (!type.isDouble() || x == 0);
  return {value, isExact ? 0 : ulps * type.widened().ulp(value)};
}

Total::Total(ReduceKind kind, Type element, Order order) : kind(kind), type(element), order(order) {
  Number infinity = std::numeric_limits<Number>::infinity();
  if (kind == ReduceKind::Prod)
    value = furthest = 1;
  else if (kind == ReduceKind::Max)
    value = type.isFloat() ? -infinity : type.lowest();
  else if (kind == ReduceKind::Min)
    value = type.isFloat() ? infinity : type.highest();
}

void Total::add(Number term) {
  ++count;
  if (!type.isFloat() || kind == ReduceKind::Max || kind == ReduceKind::Min) {
    value = apply(gk::combinerOf(kind), {value, term}, type, type).value;
    return;
  }
  value = kind == ReduceKind::Sum ? value + term : value * term;
  if (!std::isfinite(term) || term == 0)
    return;
  if (kind == ReduceKind::Sum)
    furthest += std::abs(term);
  else
    (std::abs(term) > 1 ? furthest : nearest) *= std::abs(term);
}

/// A term that goes through k roundings is off by at most k/2 ulp of the sum of all magnitudes.
Expected Total::sum() const {
  ElementType wide = type.widened();
  Number epsilon = wide.ulp(1);
  Number largest = wide.highest();
  int64_t roundings = std::min(count, kLongestChain + kRoundingsAfterChain);
  if (order == Order::OneByOneInDouble) {
    roundings = count;
    epsilon = std::numeric_limits<double>::epsilon();
    largest = std::numeric_limits<double>::max();
  } else if (order == Order::Products) {
    int64_t blocks = count / gk::kProductsPerBlock;
    roundings += std::min(blocks, gk::kChildrenPerNode * gk::treeLevels(blocks + 1).constant());
  } else if (type.isDouble()) {
    roundings += count / kShortestBlock;
  }
  Number error = (roundings + 1) * epsilon / 2 * furthest;
  if (order == Order::Products) // Each may underflow.
    error += count * wide.ulp(0);
  return {value, error,
          furthest + error > largest ? Expected::Leeway::Overflow : Expected::Leeway::SignOfZero};
}

Expected Total::product() const {
  ElementType wide = order == Order::OneByOneInDouble ? ElementType::ofDouble() : type.widened();
  Number share = count * wide.ulp(1);
  if (furthest * (1 + share) > wide.highest() || nearest * (1 - share) < wide.smallestNormal())
    return {value, 0, Expected::Leeway::Any};
  return {value, share * std::abs(value)};
}

Expected Total::result() const {
  if (type.isFloat() && kind == ReduceKind::Sum)
    return sum();
  return type.isFloat() && kind == ReduceKind::Prod ? product() : Expected{value};
}

/// log(eᵃ + eᵇ) = max(a, b) + log(1 + e^−|a − b|), whose slopes add up to 1: no error grows.
void LogarithmicTotal::add(Number term) {
  Number largest = larger(value, term);
  value =
      std::isfinite(largest) ? largest + std::log1p(std::exp(-std::abs(value - term))) : largest;
  if (std::isfinite(value))
    error += 2 * kFunctionUlps * ElementType::ofDouble().ulp(std::max<Number>(std::abs(value), 1));
}

} // namespace opweld::reference
