// The regularized incomplete gamma functions. A kernel cannot loop until a sum settles, so each of
// four methods has a fixed number of terms, and a region of (a, x) in which they are enough.

#include "expanders/Elementary.h"
#include "expanders/ops/Series.h"
#include "expanders/ops/SpecialFunctions.h"

#include <numbers>

using namespace mlir;

namespace opweld::expanders {
namespace {

using enum gk::MapKind;

/// From this a on, Temme's expansion covers the middle, where the other methods are slow.
constexpr double kTemmeFrom = 12;
/// Below this x, the continued fraction is slow.
constexpr double kFractionFrom = 1.5;

/// Everything is computed in float64, but a result in float32 needs fewer terms.
struct TermCounts {
  int series;
  int fraction;
  int alternating;
  int temme;
  int logarithm;
};
constexpr TermCounts kForFloat32 = {26, 18, 13, 14, 9};
constexpr TermCounts kForFloat64 = {44, 64, 22, std::size(kTemmeTerms), 18};

class IncompleteGamma {
public:
  IncompleteGamma(Tensor a, Tensor x, const TermCounts &counts) : a(a), x(x), counts(counts) {}

  std::pair<Tensor, Tensor> both() const;

private:
  Tensor halfEtaSquared() const;
  Tensor poissonTerm(Tensor exponent) const;
  Tensor lowerSeries() const;
  Tensor upperFraction() const;
  Tensor upperNearOrigin() const;
  Tensor temmeSeries(Tensor eta) const;

  Tensor a;
  Tensor x;
  TermCounts counts;
};

/// η²/2 = μ − ln(1 + μ) with μ = x/a − 1. Where that cancels, it is μu − 2(u³/3 + u⁵/5 + ...) with
/// u = μ/(2 + μ).
Tensor IncompleteGamma::halfEtaSquared() const {
  Tensor mu = (x - a) / a;
  Tensor u = mu / (mu + 2);
  SmallVector<double> terms;
  for (int k = 0; k < counts.logarithm; ++k)
    terms.push_back(-2.0 / (2 * k + 3));
  Tensor squared = square(u);
  Tensor near = u * fma(squared, polynomial(terms, squared), mu);
  Tensor far = mu - log(x / a);
  return select(abs(u) < 1.0 / 3, near, far);
}

/// xᵃ·e^−x/Γ(a + 1). With Stirling's formula and `exponent` = aη²/2, no large logarithms cancel.
Tensor IncompleteGamma::poissonTerm(Tensor exponent) const {
  // The cap keeps the power finite where the product is zero.
  Tensor power = map(Pow, {minimum(x, 1e4), a});
  Tensor root = exp(x * -0.5);
  Tensor small = power * root * root;
  small = small * exp(-logFactorial(a));
  Tensor large = exp(-(exponent + stirlingRemainder(a)));
  large = large * rsqrt(a) * (1 / std::sqrt(2 * std::numbers::pi));
  return select(a < kStirlingFrom, small, large);
}

/// P over the Poisson term: Σ xᵏ/((a + 1)…(a + k)).
Tensor IncompleteGamma::lowerSeries() const {
  Tensor total = 1;
  for (int k = counts.series; k > 0; --k)
    total = fma(x / (a + k), total, 1);
  return total;
}

/// Q over the Poisson term, by Legendre's continued fraction.
Tensor IncompleteGamma::upperFraction() const {
  Tensor excess = x - a;
  Tensor rest = excess + (2 * counts.fraction + 1);
  for (int k = counts.fraction; k > 0; --k) {
    Tensor ratio = (a - k) / rest;
    rest = fma(ratio, k, excess + (2 * k - 1));
  }
  return a / rest;
}

/// Q = 1 − g − g·a·Σ (−x)ᵏ/(k!·(a + k)) over k ≥ 1, with g = xᵃ/Γ(a + 1). Unlike 1 − P, it keeps
/// its digits for a small a.
Tensor IncompleteGamma::upperNearOrigin() const {
  Tensor total = 0;
  for (int k = counts.alternating; k > 0; --k) {
    Tensor term = 1 / (a + k) + total;
    total = term * (x * (-1.0 / k));
  }
  Tensor logarithm = log(x);
  Tensor exponent = fma(a, logarithm, -logFactorial(a));
  Tensor rest = exp(exponent) * a * total;
  return -map(Expm1, exponent) - rest;
}

/// Q − ½·erfc(η√(a/2)) over the Poisson term, for |η| ≤ 1: Σ βₙηⁿ with βₙ = dₙ + (n + 2)·βₙ₊₂/a.
Tensor IncompleteGamma::temmeSeries(Tensor eta) const {
  Tensor inverse = 1 / a;
  Tensor total = 0;
  std::array<Tensor, 2> latest = {0, 0};
  for (int n = counts.temme - 1; n >= 0; --n) {
    Tensor &beta = latest[n % 2];
    beta = fma(inverse * (n + 2), beta, kTemmeTerms[n]);
    total = fma(total, eta, beta);
  }
  return total;
}

std::pair<Tensor, Tensor> IncompleteGamma::both() const {
  Tensor halfSquare = halfEtaSquared();
  Tensor exponent = a * halfSquare;
  Tensor poisson = poissonTerm(exponent);
  Tensor isBelow = x < a;
  Tensor lower = poisson * lowerSeries();
  Tensor upper = poisson * upperFraction();

  Tensor eta = sqrt(halfSquare * 2);
  Tensor skew = poisson * temmeSeries(select(isBelow, -eta, eta));
  Tensor tail = complementaryErf(sqrt(exponent)) * 0.5;
  Tensor isLarge = kTemmeFrom <= a;
  Tensor isMiddle = map(And, {isLarge, eta <= 1});
  lower = select(isMiddle, tail - skew, lower);
  upper = select(isMiddle, tail + skew, upper);

  Tensor isNearOrigin = x < kFractionFrom;
  Tensor p = select(map(Or, {isBelow, isNearOrigin}), lower, 1 - upper);
  upper = select(isNearOrigin, upperNearOrigin(), upper);
  Tensor q = select(map(And, {isBelow, 1 <= a}), 1 - lower, upper);
  return {p, q};
}

} // namespace

std::pair<Tensor, Tensor> incompleteGammas(Tensor a, Tensor x) {
  Type wide = a.builder().ops.getF64Type();
  const TermCounts &counts = isFloat32(a) ? kForFloat32 : kForFloat64;
  a = castTo(a, wide);
  x = castTo(x, wide);
  auto [p, q] = IncompleteGamma(a, x, counts).both();
  // Where both are zero or both infinite, there is no limit.
  Tensor isOutside = map(Or, {minimum(a, x) < 0, map(IsNan, x / a)});
  Tensor isFull = map(Or, {equal(a, 0), map(IsInf, x)});
  Tensor isEmpty = map(Or, {equal(x, 0), map(IsInf, a)});
  auto withLimits = [&](Tensor y, double empty) {
    return select(isOutside, kNan, select(isFull, 1 - empty, select(isEmpty, empty, y)));
  };
  Tensor lower = withLimits(p, 0);
  return {lower, withLimits(q, 1)};
}

} // namespace opweld::expanders
