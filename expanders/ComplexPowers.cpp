// Exponentials, logarithms, roots and powers of z = x + iy.

#include "expanders/ComplexFunctions.h"
#include "expanders/Elementary.h"
#include "expanders/TensorBuilder.h"

#include <cmath>

using namespace mlir;

namespace opweld::expanders {
namespace {

using enum gk::MapKind;

/// NumPy multiplies up to here too.
constexpr double kMaxWholeExponent = 100;

/// A power of 4 that brings |z| far from overflow and from the subnormals, without rounding it.
class Scale {
public:
  explicit Scale(Tensor z) {
    auto [x, y] = partsOf(z);
    Tensor larger = maximum(abs(x), abs(y));
    one = z.builder().scalar(1, x.element());
    isHuge = kBound < larger;
    isTiny = larger < 1 / kBound;
  }

  /// `function` of the factor.
  Tensor of(double (*function)(double)) const {
    Tensor usual = one * function(1);
    return select(isHuge, function(1 / kBound), select(isTiny, function(kBound), usual));
  }
  Tensor factor() const {
    return of([](double factor) { return factor; });
  }

private:
  static constexpr double kBound = 0x1p60;
  Tensor one;
  Tensor isHuge;
  Tensor isTiny;
};

/// ln|z|. Near the unit circle it comes from |z|² − 1, since a rounded |z| has lost that.
Tensor logOfMagnitude(Tensor z) {
  auto [x, y] = partsOf(z);
  Tensor larger = maximum(abs(x), abs(y));
  Tensor smaller = minimum(abs(x), abs(y));
  Tensor above = larger + 1;
  Tensor near = log1p(fma(smaller, smaller, (larger - 1) * above)) * 0.5;
  Scale scale(z);
  Tensor far = log(abs(z * scale.factor()));
  far = far - scale.of([](double factor) { return std::log(factor); });
  return select(abs(larger - 1) < 0.375, near, far);
}

/// eˣ·cos y ± 1 = (eˣ − 1)·cos y + (cos y ± 1). The caller has the last term from the half angle.
Tensor shiftedExp(Tensor z, Tensor shiftedCosine) {
  auto [x, y] = partsOf(z);
  Tensor growth = map(Expm1, x);
  Tensor real = fma(growth, map(Cos, y), shiftedCosine);
  return makeComplex(real, imaginaryPart(complexExp(z)));
}

std::optional<int> wholeExponent(Tensor w) {
  if (w.builder().failed())
    return std::nullopt;
  auto real = dyn_cast_or_null<FloatAttr>(gk::splatOf(realPart(w).value()));
  auto imaginary = dyn_cast_or_null<FloatAttr>(gk::splatOf(imaginaryPart(w).value()));
  if (!real || !imaginary || !imaginary.getValue().isZero() || !real.getValue().isInteger() ||
      real.getValue().isZero() || std::abs(real.getValueAsDouble()) > kMaxWholeExponent)
    return std::nullopt;
  return static_cast<int>(real.getValueAsDouble());
}

/// By repeated squaring, for n > 0.
Tensor wholePower(Tensor z, int n) {
  if (n == 1)
    return z;
  Tensor even = square(wholePower(z, n / 2));
  return n % 2 == 0 ? even : even * z;
}

} // namespace

/// Up to two steps of the exponent are taken as constant factors. The subtraction is exact.
Tensor timesExp(Tensor factor, Tensor x) {
  double step = isa_and_nonnull<Float32Type>(x.element()) ? 80 : 700;
  for (int k = 0; k < 2; ++k) {
    Tensor isLarge = step < x;
    factor = select(isLarge, factor * std::exp(step), factor);
    x = select(isLarge, x - step, x);
  }
  return factor * exp(minimum(x, step));
}

/// Unlike `copysign`, this does not read the sign of a NaN, so it can be expanded.
Tensor timesSignOf(Tensor x, Tensor y) {
  Tensor isNegative = y + 1 / y < 0;
  return select(isNegative, -x, x);
}

Tensor complexExp(Tensor z) {
  auto [x, y] = partsOf(z);
  Tensor real = timesExp(map(Cos, y), x);
  Tensor imaginary = timesExp(map(Sin, y), x);
  return makeComplex(real, select(equal(y, 0), y, imaginary));
}

Tensor complexExpm1(Tensor z) {
  Tensor near = shiftedExp(z, square(map(Sin, imaginaryPart(z) * 0.5)) * -2);
  Tensor far = complexExp(z) - 1;
  return select(abs(realPart(z)) < 1, near, far);
}

/// 1/(1 + e^−z), or eᶻ/(1 + eᶻ) in the left half-plane, so that the exponential is at most 1.
Tensor complexSigmoid(Tensor z) {
  Tensor isLeft = realPart(z) < 0;
  Tensor left = select(isLeft, z, -z);
  Tensor total = shiftedExp(left, square(map(Cos, imaginaryPart(left) * 0.5)) * 2);
  return select(isLeft, complexExp(left), 1) / total;
}

Tensor complexLog(Tensor z) {
  Tensor real = logOfMagnitude(z);
  return makeComplex(real, angleOf(z));
}

/// |1 + z|² − 1 = x(x + 2) + y².
Tensor complexLog1p(Tensor z) {
  auto [x, y] = partsOf(z);
  Tensor shifted = makeComplex(x + 1, y);
  Tensor ySquared = square(y);
  Tensor near = log1p(fma(x, x + 2, ySquared)) * 0.5;
  Tensor far = logOfMagnitude(shifted);
  Tensor real = select(abs(z) < 0.375, near, far);
  return makeComplex(real, angleOf(shifted));
}

/// The larger part of the root is √((|x| + |z|)/2), and the two parts multiply to |y|/2.
Tensor complexSqrt(Tensor z) {
  auto [x, y] = partsOf(z);
  Scale scale(z);
  Tensor scaled = z * scale.factor();
  Tensor magnitude = abs(scaled);
  Tensor larger = sqrt((abs(realPart(scaled)) + magnitude) * 0.5);
  larger = larger * scale.of([](double factor) { return 1 / std::sqrt(factor); });
  Tensor smaller = select(equal(larger, 0), 0, abs(y) / (larger + larger));
  Tensor isVertical = map(IsInf, y);
  larger = select(isVertical, kInfinity, larger);
  smaller = select(isVertical, kInfinity, smaller);
  Tensor isLeft = x < 0;
  Tensor real = select(isLeft, smaller, larger);
  return makeComplex(real, timesSignOf(select(isLeft, larger, smaller), y));
}

/// e^(w·ln z). The exponential magnifies the roundings before it, so all are in float64.
Tensor complexPow(Tensor z, Tensor w) {
  Type element = z.element();
  Type wide = ComplexType::get(z.builder().ops.getF64Type());
  Tensor base = broadcast(castTo(z, wide), commonShape(z.shape(), w.shape()));
  if (std::optional<int> n = wholeExponent(w))
    return castTo(wholePower(*n < 0 ? 1 / base : base, std::abs(*n)), element);
  Tensor logarithm = complexLog(base);
  Tensor power = castTo(complexExp(castTo(w, wide) * logarithm), element);
  Tensor isZero = equal(z, 0);
  power = select(map(And, {isZero, 0 < realPart(w)}), 0, power);
  return select(equal(w, 0), 1, power);
}

/// Beside an infinite part, a finite one counts as zero.
Tensor complexSign(Tensor z) {
  Tensor scaled = z * Scale(z).factor();
  Tensor isInfinite = map(IsInf, abs(scaled));
  auto bounded = [&](Tensor part) {
    Tensor finite = select(isInfinite, part * 0, part);
    Tensor unit = map(Sign, part);
    return select(map(IsInf, part), unit, finite);
  };
  Tensor real = bounded(realPart(scaled));
  scaled = makeComplex(real, bounded(imaginaryPart(scaled)));
  Tensor magnitude = abs(scaled);
  return scaled / select(equal(magnitude, 0), 1, magnitude);
}

} // namespace opweld::expanders
