#include "codegen/common/math/Exponential.h"

#include "codegen/common/math/Coefficients.h"

#include <numbers>

namespace opweld::codegen {

using std::numbers::ln2;
using std::numbers::log2e;

namespace {
struct PowerOfTwo {
  Lanes n;
  Lanes power;
};
} // namespace

/// n = x·factor rounded to a whole number, and 2^(n + offset). A biased exponent of 0 gives 0.
static PowerOfTwo nearestPower(Lanes x, double factor, int offset = 0) {
  // Adding this rounds away the fraction, and leaves the biased exponent in the lowest bits.
  double shifter = std::ldexp(1.5, x.mantissaBits()) + x.bias() + offset;
  Lanes shifted = fma(x, factor, shifter);
  return {shifted - shifter, (shifted.bits() << x.mantissaBits()).asFloat()};
}

/// Just above the point where e^x overflows.
static double overflowBound(Lanes x) { return x.isDouble() ? 710 : 89; }

ExpReduction reduceForExp(Lanes x) {
  // At the lower bound the root is 0, so a masked logit causes no slow underflow.
  Lanes clamped = atMost(atLeast(x, -2 * ln2 * x.bias()), overflowBound(x));
  auto [n, root] = nearestPower(clamped, log2e / 2);
  return {fma(n, -2 * ln2, clamped), n, root};
}

static Lanes expm1NearZero(Lanes r) { return fma(kExpm1(r) * r, r, r); }

/// Adding this rounds away a fraction, and leaves the whole number plus twice the bias in the
/// lowest bits.
static double doubleBiasShifter(Lanes x) {
  return std::ldexp(1.5, x.mantissaBits()) + 2 * x.bias();
}

/// x·2^n for the n in `shifted`. Two halves reach subnormals and infinity with one rounding and no
/// branch.
static Lanes scaleInHalves(Lanes x, Lanes shifted) {
  Lanes half = (shifted.bits() >> 1) << x.mantissaBits();
  Lanes rest = (shifted.bits() << x.mantissaBits()) - half;
  return x * half.asFloat() * rest.asFloat();
}

/// e^x = 2^n·e^r.
static Lanes singleExp(Lanes x) {
  Lanes clamped = atLeast(x, -2 * ln2 * x.bias());
  auto scale = x.native().scale;
  // The instruction overflows by itself: the polynomial is positive wherever it is a number.
  if (!scale)
    clamped = atMost(clamped, overflowBound(x));
  Lanes shifted = fma(clamped, log2e, doubleBiasShifter(x));
  Lanes n = shifted - doubleBiasShifter(x);
  Lanes r = fma(n, -ln2Rest(x), fma(n, -ln2, clamped));
  Lanes nearOne = fma(fma(kExpm1(r), r, 1), r, 1);
  return scale ? scale(nearOne, n) : scaleInHalves(nearOne, shifted);
}

Lanes exp2(Lanes x) {
  auto nearOne = [](Lanes r) { return fma(kExp2(r), r, 1); };
  // An infinite n decides the instruction's result, although the polynomial is then NaN.
  if (auto scale = x.native().scale) {
    Lanes n = roundEven(x);
    return scale(nearOne(x - n), n);
  }
  Lanes clamped = atMost(atLeast(x, -2 * x.bias()), x.bias() + 2);
  Lanes shifted = clamped + doubleBiasShifter(x);
  return scaleInHalves(nearOne(clamped - (shifted - doubleBiasShifter(x))), shifted);
}

Lanes exp(Lanes x) {
  if (!x.isDouble())
    return singleExp(x);
  auto [head, n, root] = reduceForExp(x);
  Lanes r = fma(n, -2 * ln2Rest(x), head);
  return fma(fma(kExp(r), r, 1), r, 1) * root * root;
}

Lanes expm1(Lanes x) {
  Lanes clamped = atMost(atLeast(x, -40), overflowBound(x));
  // 2^n may overflow where the result does not, so this works on halves.
  auto [n, half] = nearestPower(clamped, log2e, -1);
  Lanes r = fma(n, -ln2Rest(x), fma(n, -ln2, clamped));
  Lanes result = fma(half, expm1NearZero(r), half - 0.5) * 2;
  return select(abs(x) < 0x1p-60, x, result);
}

/// e^x − 1 for |x| ≤ 40. It takes ln 2 in one piece: that error grows with |x|, but tanh and erf
/// flatten much faster.
static Lanes saturatingExpm1(Lanes x) {
  auto [n, power] = nearestPower(x, log2e);
  return fma(power, expm1NearZero(fma(n, -ln2, x)), power - 1);
}

/// tanh x = (e^2x − 1)/(e^2x + 1).
Lanes tanh(Lanes x) {
  Lanes a = atMost(abs(x), 20);
  Lanes e = saturatingExpm1(a + a);
  return copySign(e / (e + 2), x);
}

/// erf x = −(e^t − 1) for t = ln(1 − erf x), which one polynomial covers from 0 to saturation.
Lanes erf(Lanes x) {
  Lanes a = atMost(abs(x), x.isDouble() ? 6 : 4);
  return copySign(saturatingExpm1(fma(kErf(a), a, -a)), x);
}

} // namespace opweld::codegen
