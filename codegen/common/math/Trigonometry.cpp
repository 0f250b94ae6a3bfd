#include "codegen/common/math/Trigonometry.h"

#include "codegen/common/math/Coefficients.h"
#include "codegen/common/math/Quadrant.h"

#include <numbers>

namespace opweld::codegen {

using std::numbers::pi;

/// x + x³P(x²), given z = x².
static Lanes oddSeries(const Series &series, Lanes x, Lanes z) { return fma(series(z) * z, x, x); }

static Lanes hasSignBit(Lanes x) { return x.bits() < 0; }

/// sin(quadrant·π/2 + r).
static Lanes sinInQuadrant(Lanes quadrant, Lanes r) {
  Lanes z = r * r;
  Lanes sine = oddSeries(kSin, r, z);
  Lanes cosine = fma(kCos(z), z, 1);
  Lanes result = select((quadrant & 1) == 0, sine, cosine);
  return select((quadrant & 2) == 0, result, -result);
}

Lanes sin(Lanes x) {
  auto [quadrant, r] = reduceAngle(abs(x));
  Lanes result = sinInQuadrant(quadrant, r);
  return select(hasSignBit(x), -result, result);
}

Lanes cos(Lanes x) {
  auto [quadrant, r] = reduceAngle(abs(x));
  return sinInQuadrant(quadrant + 1, r);
}

/// asin a where `isSmall`, and elsewhere acos(a)/2 = asin √((1 − a)/2).
static Lanes reducedAsin(Lanes a, Lanes isSmall) {
  Lanes z = select(isSmall, a * a, fma(a, -0.5, 0.5));
  return oddSeries(kAsin, select(isSmall, a, sqrt(z)), z);
}

Lanes asin(Lanes x) {
  Lanes a = abs(x);
  Lanes isSmall = a <= 0.5;
  Lanes angle = reducedAsin(a, isSmall);
  return copySign(select(isSmall, angle, fma(angle, -2, pi / 2)), x);
}

Lanes acos(Lanes x) {
  Lanes a = abs(x);
  Lanes isSmall = a <= 0.5;
  Lanes angle = copySign(reducedAsin(a, isSmall), x);
  return select(isSmall, pi / 2 - angle, fma(angle, 2, select(x < 0, x.constant(pi), 0)));
}

/// atan t for 0 ≤ t ≤ 1, or atan(1/t) where `isSteep`.
static Lanes firstQuadrantAtan(Lanes t, Lanes isSteep) {
  Lanes angle = oddSeries(kAtan, t, t * t);
  return select(isSteep, pi / 2 - angle, angle);
}

Lanes atan(Lanes x) {
  Lanes a = abs(x);
  Lanes isSteep = a > 1;
  return copySign(firstQuadrantAtan(select(isSteep, 1 / a, a), isSteep), x);
}

Lanes atan2(Lanes y, Lanes x) {
  Lanes rise = abs(y);
  Lanes run = abs(x);
  Lanes isSteep = rise > run;
  Lanes t = select(isSteep, run, rise) / select(isSteep, rise, run);
  // C takes 0/0 as 0 and ∞/∞ as 1.
  t = select(rise == run, select(run == 0, run, 1), t);
  Lanes angle = firstQuadrantAtan(t, isSteep);
  return copySign(select(hasSignBit(x), pi - angle, angle), y);
}

} // namespace opweld::codegen
