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

namespace {
/// ln(1 + f) = f + left·right, so that the exact f leads the sum.
struct Log1pTerms {
  Lanes sum() const { return fma(left, right, f); }

  Lanes f;
  Lanes left;
  Lanes right;
};

/// A constant as the sum of an f64 and a much smaller one.
struct WideConstant {
  /// What is lost when the constant is rounded to the type of `x`.
  double restFor(Lanes x) const {
    return x.isDouble() ? low : (high - static_cast<float>(high)) + low;
  }

  double high;
  double low;
};
} // namespace

/// ln(1 + f) = 2s + s³P(s²) for s = f/(2 + f), and 2s = f − sf.
static Log1pTerms log1pByRatio(Lanes f) {
  Lanes s = f / (f + 2);
  Lanes z = s * s;
  return {f, s, fma(kLogRatio(z), z, -f)};
}

static Log1pTerms logOfMantissa(Lanes mantissa) {
  Lanes f = mantissa - 1;
  return f.isDouble() ? log1pByRatio(f) : Log1pTerms{f, kLog1p(f) * f, f};
}

Lanes log(Lanes x) {
  auto [exponent, mantissa] = decompose(x);
  return withLogLimits(x, fma(exponent, ln2, logOfMantissa(mantissa).sum()));
}

/// exponent·log 2 + ln(mantissa)·log e, in the base that gives those two logarithms. The terms are
/// added from the smallest up, so a result of 1 or more is off by little but its last rounding.
static Lanes logInBase(Lanes x, WideConstant ofTwo, WideConstant ofE) {
  auto [exponent, mantissa] = decompose(x);
  auto [f, left, right] = logOfMantissa(mantissa);
  Lanes rests = f * ofE.restFor(x);
  if (ofTwo.low != 0)
    rests = fma(exponent, ofTwo.restFor(x), rests);
  Lanes ofMantissa = fma(f, ofE.high, fma(left * right, ofE.high, rests));
  return withLogLimits(x, fma(exponent, ofTwo.high, ofMantissa));
}

Lanes log2(Lanes x) { return logInBase(x, {1, 0}, {std::numbers::log2e, 0x1.777d0ffda0d24p-56}); }

Lanes log10(Lanes x) {
  return logInBase(x, {0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59},
                   {std::numbers::log10e, 0x1.95355baaafad3p-57});
}

Lanes log1p(Lanes x) {
  Lanes sum = x + 1;
  auto [exponent, mantissa] = decomposeNormal(sum);
  // To first order, the part of x that the sum lost adds itself over the sum.
  Lanes correction = (x - (sum - 1)) / sum;
  Lanes logarithm = fma(exponent, ln2, log1pByRatio(mantissa - 1).sum() + correction);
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
