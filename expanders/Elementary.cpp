#include "expanders/Elementary.h"

namespace opweld::expanders {
namespace {

using enum gk::MapKind;

Tensor withSignOf(Tensor magnitude, Tensor x) { return map(CopySign, {magnitude, x}); }

/// e^|x|/2, also where e^|x| alone overflows: e^(|x| − c)·eᶜ/2 for a c just above ln 2, which has
/// so few bits that the subtraction is exact.
Tensor halfExponential(Tensor x) {
  constexpr double kShift = 45427.0 / 65536;
  constexpr double kExcess = 1.3830277879601902e-05; // eᶜ/2 − 1
  Tensor a = abs(x);
  Tensor isLarge = kOneSided < a;
  Tensor e = exp(select(isLarge, a - kShift, a));
  Tensor half = e * 0.5;
  return select(isLarge, fma(e, kExcess, e), half);
}

} // namespace

Tensor roundUp(Tensor x) { return -map(Floor, -x); }

Tensor roundTowardZero(Tensor x) { return withSignOf(map(Floor, abs(x)), x); }

Tensor tangent(Tensor x) {
  Tensor sine = map(Sin, x);
  return sine / map(Cos, x);
}

Tensor hyperbolicSine(Tensor x) {
  Tensor t = map(Expm1, abs(x));
  Tensor near = (t + t / (t + 1)) * 0.5;
  Tensor far = halfExponential(x);
  return withSignOf(select(abs(x) < kOneSided, near, far), x);
}

Tensor hyperbolicCosine(Tensor x) {
  Tensor half = halfExponential(x);
  return half + 0.25 / half;
}

Tensor inverseHyperbolicTangent(Tensor x) {
  Tensor a = abs(x);
  Tensor twice = a * 2;
  return withSignOf(log1p(twice / (1 - a)) * 0.5, x);
}

/// One step of Newton's method makes up for the rounding of the exponent. Its residual is exact, so
/// that the root of a cube is too, and small numbers are scaled so that it does not underflow.
Tensor cubeRoot(Tensor x) {
  Tensor isSmall = abs(x) < 0x1p-60;
  Tensor a = abs(select(isSmall, x * 0x1p90, x));
  Tensor root = map(Pow, {a, 1.0 / 3});
  Tensor squared = square(root);
  Tensor lost = fma(root, root, -squared);
  Tensor residual = fma(root, lost, fma(root, squared, -a));
  Tensor better = root - residual / (squared * 3);
  root = select(map(IsFinite, better), better, root);
  return withSignOf(select(isSmall, root * 0x1p-30, root), x);
}

} // namespace opweld::expanders
