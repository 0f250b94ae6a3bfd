// The circular and hyperbolic functions of z = x + iy, and their inverses.

#include "expanders/ComplexFunctions.h"
#include "expanders/Elementary.h"
#include "expanders/TensorBuilder.h"

#include <cmath>
#include <numbers>

namespace opweld::expanders {
namespace {

using enum gk::MapKind;

/// Up to this |x|, e^|x| is finite even in float32.
constexpr double kNearOverflow = 80;
/// From this |z| on, 1 is nothing beside z².
constexpr double kFarOut = 0x1p30;

Tensor timesI(Tensor z) { return makeComplex(-imaginaryPart(z), realPart(z)); }
Tensor overI(Tensor z) { return makeComplex(imaginaryPart(z), -realPart(z)); }

/// factor·f(|x|), where f is sinh or cosh, even if f(|x|) alone overflows.
Tensor timesHyperbolic(Tensor factor, Tensor (*function)(Tensor), Tensor x) {
  Tensor magnitude = abs(x);
  Tensor near = factor * function(magnitude);
  Tensor half = factor * (std::exp(kNearOverflow) / 2);
  Tensor far = timesExp(half, magnitude - kNearOverflow);
  return select(magnitude < kNearOverflow, near, far);
}

Tensor timesSinh(Tensor factor, Tensor x) {
  return timesSignOf(timesHyperbolic(factor, hyperbolicSine, x), x);
}

Tensor timesCosh(Tensor factor, Tensor x) { return timesHyperbolic(factor, hyperbolicCosine, x); }

/// The parts of arcsin and arccos of x + i|y|, by Kahan's method: with p = √(1 + z) and
/// m = √(1 − z), each is a sum of terms of one sign.
struct Arcs {
  explicit Arcs(Tensor z) {
    Tensor x = realPart(z);
    Tensor y = abs(imaginaryPart(z));
    auto [p, pImaginary] = partsOf(complexSqrt(makeComplex(1 + x, y)));
    auto [m, mConjugate] = partsOf(complexSqrt(makeComplex(1 - x, y)));
    Tensor isFar = kFarOut < abs(z);
    Tensor across = select(isFar, y, fma(m, p, mConjugate * pImaginary));
    sine = map(Atan2, {x, across});
    Tensor rise = select(isFar, y, m);
    cosine = map(Atan2, {rise, select(isFar, x, p)});
    cosine = select(isFar, cosine, cosine * 2);
    Tensor far = realPart(complexLog(z)) + std::numbers::ln2;
    height = select(isFar, far, map(Asinh, fma(m, pImaginary, mConjugate * p)));
  }

  /// The real parts.
  Tensor sine;
  Tensor cosine;
  /// The magnitude of both imaginary parts.
  Tensor height;
};

} // namespace

Tensor complexSinh(Tensor z) {
  auto [x, y] = partsOf(z);
  Tensor real = timesSinh(map(Cos, y), x);
  return makeComplex(real, timesCosh(map(Sin, y), x));
}

Tensor complexCosh(Tensor z) {
  auto [x, y] = partsOf(z);
  Tensor real = timesCosh(map(Cos, y), x);
  return makeComplex(real, timesSinh(map(Sin, y), x));
}

/// (sinh x·cosh x + i·sin y·cos y)/(sinh² x + cos² y), in which nothing cancels.
Tensor complexTanh(Tensor z) {
  auto [x, y] = partsOf(z);
  Tensor cosine = map(Cos, y);
  Tensor wave = map(Sin, y) * cosine;
  Tensor sinh = hyperbolicSine(x);
  Tensor near = makeComplex(sinh * hyperbolicCosine(x), wave);
  near = near / fma(sinh, sinh, square(cosine));
  Tensor fading = exp(abs(x) * -2);
  fading = wave * 4 * fading;
  Tensor far = makeComplex(map(Sign, x), fading);
  return select(kOneSided < abs(x), far, near);
}

Tensor complexSin(Tensor z) { return overI(complexSinh(timesI(z))); }
Tensor complexCos(Tensor z) { return complexCosh(timesI(z)); }
Tensor complexTan(Tensor z) { return overI(complexTanh(timesI(z))); }

Tensor complexAsin(Tensor z) {
  Arcs arcs(z);
  return makeComplex(arcs.sine, timesSignOf(arcs.height, imaginaryPart(z)));
}

Tensor complexAcos(Tensor z) {
  Arcs arcs(z);
  return makeComplex(arcs.cosine, -timesSignOf(arcs.height, imaginaryPart(z)));
}

Tensor complexAcosh(Tensor z) {
  Arcs arcs(z);
  return makeComplex(arcs.height, timesSignOf(arcs.cosine, imaginaryPart(z)));
}

/// ¼·ln(1 + 4x/|1 − z|²) + ½i·arg(1 − |z|² + 2iy) for x ≥ 0. Far out it is 1/z ± iπ/2.
Tensor complexAtanh(Tensor z) {
  Tensor x = abs(realPart(z));
  Tensor y = imaginaryPart(z);
  Tensor gap = 1 - x;
  Tensor distance = fma(gap, gap, square(y));
  Tensor real = log1p(x * 4 / distance) * 0.25;
  // So close to the pole, x is 1 and y² may underflow.
  Tensor atPole = (std::numbers::ln2 - log(abs(y))) * 0.5;
  real = select(distance < 0x1p-110, atPole, real);
  Tensor run = gap * (1 + x);
  run = fma(-y, y, run);
  Tensor imaginary = map(Atan2, {y * 2, run}) * 0.5;

  Tensor magnitude = abs(z);
  Tensor inverse = x / magnitude / magnitude;
  inverse = select(map(IsInf, magnitude), 0, inverse);
  Tensor turn = timesSignOf(z.builder().scalar(std::numbers::pi / 2, y.element()), y);
  turn = turn - select(map(IsInf, y), 0, y / magnitude / magnitude);
  Tensor isFar = kFarOut < magnitude;
  real = timesSignOf(select(isFar, inverse, real), realPart(z));
  return makeComplex(real, select(isFar, turn, imaginary));
}

Tensor complexAsinh(Tensor z) { return timesI(complexAsin(overI(z))); }
Tensor complexAtan(Tensor z) { return overI(complexAtanh(timesI(z))); }

} // namespace opweld::expanders
