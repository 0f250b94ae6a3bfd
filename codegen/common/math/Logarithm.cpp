#include "codegen/common/math/Logarithm.h"

#include "codegen/common/math/Coefficients.h"

#include <numbers>

namespace opweld::codegen {

using std::numbers::ln2;

/// Decomposes x·2^−shift for a normal `x`. Subtracting the bits of √½ moves the point where the
/// exponent steps from 1 to √½.
static Decomposition decomposeNormal(Lanes x, std::optional<Lanes> shift = std::nullopt) {
  int64_t rootOfHalf = x.isDouble() ? 0x3fe6a09e667f3bcd : 0x3f3504f3;
  Lanes offset = x.bits() - rootOfHalf;
  Lanes fraction = offset & ((int64_t(1) << x.mantissaBits()) - 1);
  Lanes exponent = (offset >> x.mantissaBits()).toInteger(32).to(x.element());
  return {shift ? exponent - *shift : exponent, (fraction + rootOfHalf).asFloat()};
}

Decomposition decompose(Lanes x) {
  Lanes isSubnormal = x < std::ldexp(1.0, 1 - x.bias());
  Lanes normal = select(isSubnormal, x * std::ldexp(1.0, x.mantissaBits()), x);
  return decomposeNormal(normal, select(isSubnormal, x.integer(x.mantissaBits()), 0));
}

Lanes withLogLimits(Lanes x, Lanes logarithm) {
  Lanes limit = select(x == 0, -kInfinity, select(x < 0, kNan, x));
  return select((x > 0) & (x < kInfinity), logarithm, limit);
}

/// ln(1 + f) = 2s + s³P(s²) for s = f/(2 + f). With 2s = f − sf, the exact f leads the sum.
static Lanes log1pByRatio(Lanes f) {
  Lanes s = f / (f + 2);
  Lanes z = s * s;
  return fma(s, fma(kLogRatio(z), z, -f), f);
}

Lanes log(Lanes x) {
  auto [exponent, mantissa] = decompose(x);
  Lanes f = mantissa - 1;
  Lanes ofMantissa = x.isDouble() ? log1pByRatio(f) : fma(kLog1p(f) * f, f, f);
  return withLogLimits(x, fma(exponent, ln2, ofMantissa));
}

Lanes log1p(Lanes x) {
  Lanes sum = x + 1;
  auto [exponent, mantissa] = decomposeNormal(sum);
  // To first order, the part of x that the sum lost adds itself over the sum.
  Lanes correction = (x - (sum - 1)) / sum;
  Lanes logarithm = fma(exponent, ln2, log1pByRatio(mantissa - 1) + correction);
  return select(sum == 1, x, withLogLimits(sum, logarithm));
}

/// ln(1 + excess), where 1 + excess = x + √(x² ± 1). Before x² overflows, that is ln x + ln 2.
static Lanes inverseHyperbolic(Lanes x, Lanes excess) {
  Lanes isHuge = x > 0x1p60;
  return log1p(select(isHuge, x, excess)) + select(isHuge, x.constant(ln2), 0);
}

Lanes asinh(Lanes x) {
  Lanes a = abs(x);
  return copySign(inverseHyperbolic(a, fma(a, a / (sqrt(fma(a, a, 1)) + 1), a)), x);
}

Lanes acosh(Lanes x) {
  Lanes t = x - 1;
  return select(x < 1, kNan, inverseHyperbolic(x, t + sqrt(fma(t, t, t + t))));
}

} // namespace opweld::codegen
