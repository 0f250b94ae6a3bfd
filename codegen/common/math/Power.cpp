#include "codegen/common/math/Power.h"

#include "codegen/common/math/Coefficients.h"
#include "codegen/common/math/Exponential.h"
#include "codegen/common/math/Logarithm.h"

#include <numbers>

namespace opweld::codegen {

namespace {
/// The unevaluated sum of a float and a much smaller one.
struct Wide {
  Lanes high;
  Lanes low;
};
} // namespace

/// Exact if `x` is 0 or |x| ≥ |y|.
static Wide orderedSum(Lanes x, Lanes y) {
  Lanes sum = x + y;
  return {sum, (x - sum) + y};
}

static Wide orderedSum(Wide x, Wide y) {
  auto [high, low] = orderedSum(x.high, y.high);
  return {high, low + (x.low + y.low)};
}

static Wide product(Lanes x, Lanes y) {
  Lanes high = x * y;
  return {high, fma(x, y, -high)};
}

static Wide product(Wide x, Wide y) {
  auto [high, low] = product(x.high, y.high);
  return {high, fma(x.high, y.low, fma(x.low, y.high, low))};
}

/// ln x to about 64 bits, as e·ln 2 + 2s + s³(⅔ + s²P(s²)) for x = 2^e·m and s = (m − 1)/(m + 1).
static Wide wideLog(Lanes x) {
  auto [exponent, mantissa] = decompose(x);
  Lanes f = mantissa - 1;
  Wide divisor = orderedSum(x.constant(2), f);
  Lanes ratio = f / divisor.high;
  Wide s = {ratio, fma(-ratio, divisor.low, fma(-ratio, divisor.high, f)) / divisor.high};

  Wide square = product(s, s);
  Wide twoThirds = {x.constant(2.0 / 3), x.constant(0x1.5555555555555p-55)};
  Wide factor = orderedSum(twoThirds, product(square, {kLogRatioTail(square.high), x.constant(0)}));
  Wide ofMantissa = orderedSum({s.high * 2, s.low * 2}, product(product(square, s), factor));

  Wide ofExponent = product(exponent, x.constant(std::numbers::ln2));
  ofExponent.low = fma(exponent, ln2Rest(x), ofExponent.low);
  auto [high, low] = orderedSum(ofExponent, ofMantissa);
  return {withLogLimits(x, high), low};
}

/// e^x. The terms up to r²/2 are summed exactly, so that a power like 10² comes out whole.
static Lanes wideExp(Wide x) {
  auto [r, n, root] = reduceForExp(x.high);
  // Where the result is 0 or infinite, the low part may be huge or NaN.
  Lanes shift = fma(n, -2 * ln2Rest(r), select(abs(x.high) < 1000, x.low, 0));
  Wide halfSquare = product(r, r * 0.5);
  Wide head = orderedSum(orderedSum(r.constant(1), r), halfSquare);
  Lanes tail = fma(kExpTail(r) * r, halfSquare.high * 2, head.low);
  return (head.high + fma(head.high + tail, shift, tail)) * root * root;
}

static Lanes repeatedProduct(Lanes x, unsigned count) {
  if (count == 1)
    return x;
  Lanes half = repeatedProduct(x, count / 2);
  return count % 2 == 0 ? half * half : half * half * x;
}

/// The general formula for an f32. Before it rounds, it is within 2⁻⁴³ of any a^y that an f32 can
/// hold, and so is a product of a few factors. Where all numbers that near the product round alike,
/// it therefore has the formula's result.
static Lanes singlePow(Lanes a, Lanes y) {
  constexpr double kMaxFactors = 32;
  constexpr double kMargin = 0x1p-39;
  mlir::Type f64 = a.builder().getF64Type();
  auto general = [&]() -> LanesList { return {exp(log(a.to(f64)) * y.to(f64)).to(a.element())}; };
  auto known = mlir::dyn_cast_or_null<mlir::FloatAttr>(y.knownConstant());
  double n = known ? known.getValueAsDouble() : 0;
  if (n == 0 || n != std::floor(n) || std::abs(n) > kMaxFactors)
    return general().front();
  Lanes power = repeatedProduct(a.to(f64), static_cast<unsigned>(std::abs(n)));
  power = n < 0 ? 1 / power : power;
  Lanes lower = (power * (1 - kMargin)).to(a.element());
  Lanes upper = (power * (1 + kMargin)).to(a.element());
  return selectRarely(lower < upper, general, {lower}).front();
}

/// a^y = e^(y·ln a). The exponent's absolute error is the result's relative error, so the
/// logarithm needs some ten bits more than the type has.
static Lanes positivePow(Lanes a, Lanes y) {
  if (!a.isDouble())
    return singlePow(a, y);
  Wide logarithm = wideLog(a);
  auto [high, low] = product(logarithm.high, y);
  return wideExp({high, fma(logarithm.low, y, low)});
}

static Lanes floatPow(Lanes x, Lanes y, Powers powers) {
  if (auto base = mlir::dyn_cast_or_null<mlir::FloatAttr>(x.knownConstant());
      base && base.getValueAsDouble() == 2)
    return exp2(y, powers);
  Lanes a = abs(x);
  Lanes isOne = (y == 0) | (x == 1) | ((a == 1) & (abs(y) == kInfinity));
  Lanes isWhole = floor(y) == y;
  Lanes half = y * 0.5;
  Lanes result = positivePow(a, y);
  result = select(isWhole & (floor(half) != half), copySign(result, x), result);
  result = select((x < 0) & (a < kInfinity) & ~isWhole, kNan, result);
  return select(isOne, 1, result);
}

/// Squares and multiplies, for an exponent that is not negative.
static Lanes naturalPow(Lanes x, Lanes y) {
  auto hasBitsLeft = [](const LanesList &state) { return state[2] != 0; };
  auto takeBit = [](const LanesList &state) -> LanesList {
    Lanes result = state[0], base = state[1], exponent = state[2];
    return {select((exponent & 1) == 0, result, result * base), base * base, exponent >> 1};
  };
  return repeatWhile({x.integer(1), x, y}, hasBitsLeft, takeBit)[0];
}

Lanes pow(Lanes x, Lanes y, Powers powers) {
  if (x.isFloat())
    return floatPow(x, y, powers);
  if (x.isUnsigned())
    return naturalPow(x, y);
  // Only the reciprocals of ±1 survive truncation, and there only the exponent's parity counts.
  Lanes isReciprocal = y < 0;
  return select(isReciprocal & (abs(x) != 1), 0, naturalPow(x, select(isReciprocal, y & 1, y)));
}

/// For a ≥ b > 0, whose squares neither overflow nor underflow. One step of Newton's method on the
/// exact residual makes up for the roundings of the squares.
static Lanes moderateHypot(Lanes a, Lanes b) {
  Lanes root = sqrt(fma(a, a, b * b));
  Wide rootSquared = product(root, root);
  Wide aSquared = product(a, a);
  Lanes residual = fma(-b, b, rootSquared.high - aSquared.high) + (rootSquared.low - aSquared.low);
  return root - residual / (root + root);
}

Lanes hypot(Lanes x, Lanes y) {
  x = abs(x);
  y = abs(y);
  // A NaN stays where it is.
  Lanes larger = atLeast(x, y);
  Lanes smaller = atMost(y, x);
  double bound = std::ldexp(1.0, x.bias() / 3);
  auto scaleBy = [&](double ofSmall) {
    return select(larger > bound, 1 / ofSmall, select(larger < 1 / bound, ofSmall, x.constant(1)));
  };
  double factor = std::ldexp(1.0, x.bias() * 3 / 4);
  Lanes scale = scaleBy(factor);
  Lanes length = moderateHypot(larger * scale, smaller * scale) * scaleBy(1 / factor);
  return select((x == kInfinity) | (y == kInfinity), kInfinity,
                select(smaller == 0, larger, length));
}

} // namespace opweld::codegen
