#include "codegen/common/math/Exponential.h"

#include "codegen/common/math/Coefficients.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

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

namespace {

/// The last step of an exponential: p·2^n for a p near 1, rounded once. Adding `shifter()` to a
/// number rounds it to n, and leaves n plus `excess` in the lowest bits. Shifted into the exponent,
/// those are a float 2^(n + excess − bias), and `unit()` makes up for the difference. In float32:
///
///   powers      n from … to    excess   the result is
///   All         −254 … 128     254      p · 2^⌊n/2⌋ · 2^⌈n/2⌉
///   AtMostOne   −152 … 0       152      p·2⁻²⁵ · 2^(n + 25), which reaches below all subnormals
///   NotTiny     −126 … 128     126      p·2 · 2^(n − 1), which reaches infinity
class Scaling {
public:
  Scaling(Lanes x, Powers powers) : powers(powers), bias(x.bias()), bits(x.mantissaBits()) {}

  /// Where n would leave its bounds, `x` becomes a number with the same result. At the lower one a
  /// factor is 0, so a masked logit causes no slow underflow. `step` is what raises n by 1.
  Lanes clampBelow(Lanes x, double step) const { return atLeast(x, -excess() * step); }
  Lanes clampAbove(Lanes x, double overflowing) const {
    return powers == Powers::AtMostOne ? x : atMost(x, overflowing);
  }

  double shifter() const { return std::ldexp(1.5, bits) + excess(); }
  /// What p must come multiplied by.
  double unit() const { return powers == Powers::All ? 1 : std::ldexp(1.0, bias - excess()); }

  Lanes apply(Lanes p, Lanes shifted) const {
    Lanes whole = shifted.bits() << bits;
    if (powers != Powers::All)
      return p * whole.asFloat();
    // Two halves reach subnormals and infinity with no branch.
    Lanes half = (shifted.bits() >> 1) << bits;
    return p * half.asFloat() * (whole - half).asFloat();
  }

private:
  /// It is even, so that ties go to the same n in each case.
  int excess() const {
    if (powers == Powers::All)
      return 2 * bias;
    return powers == Powers::AtMostOne ? bias + ((bits + 2) | 1) : bias - 1;
  }

  Powers powers;
  int bias, bits;
};

} // namespace

/// e^x = 2^n·e^r.
static Lanes singleExp(Lanes x, Powers powers) {
  auto scale = x.native().scale;
  Scaling scaling(x, scale ? Powers::All : powers);
  Lanes clamped = scaling.clampBelow(x, ln2);
  // The instruction overflows by itself: the polynomial is positive wherever it is a number.
  if (!scale)
    clamped = scaling.clampAbove(clamped, overflowBound(x));
  Lanes shifted = fma(clamped, log2e, scaling.shifter());
  Lanes n = shifted - scaling.shifter();
  Lanes r = fma(n, -ln2Rest(x), fma(n, -ln2, clamped));
  double one = scaling.unit();
  Lanes nearOne = fma(fma(kExpm1(r, one), r, one), r, one);
  return scale ? scale(nearOne, n) : scaling.apply(nearOne, shifted);
}

Lanes exp2(Lanes x, Powers powers) {
  auto nearOne = [](Lanes r, double one) { return fma(kExp2(r, one), r, one); };
  // An infinite n decides the instruction's result, although the polynomial is then NaN.
  if (auto scale = x.native().scale) {
    Lanes n = roundEven(x);
    return scale(nearOne(x - n, 1), n);
  }
  Scaling scaling(x, powers);
  Lanes clamped = scaling.clampAbove(scaling.clampBelow(x, 1), x.bias() + 1);
  Lanes shifted = clamped + scaling.shifter();
  return scaling.apply(nearOne(clamped - (shifted - scaling.shifter()), scaling.unit()), shifted);
}

Lanes exp(Lanes x, Powers powers) {
  if (!x.isDouble())
    return singleExp(x, powers);
  auto [head, n, root] = reduceForExp(x);
  Lanes r = fma(n, -2 * ln2Rest(x), head);
  return fma(fma(kExp(r), r, 1), r, 1) * root * root;
}

/// The power's last product is exact unless it is tiny or overflows, so fusing it changes nothing.
Lanes addToPower(Lanes x, Lanes y) {
  if (x.knownConstant())
    std::swap(x, y);
  auto product = x.value().getDefiningOp<mlir::arith::MulFOp>();
  return product ? fma(x.with(product.getLhs()), x.with(product.getRhs()), y) : x + y;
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
