// The logarithm of Γ and its derivatives, of which the higher ones are Hurwitz's ζ.

#include "expanders/Elementary.h"
#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"
#include "expanders/ops/Pointwise.h"
#include "expanders/ops/Series.h"
#include "expanders/ops/SpecialFunctions.h"

#include <numbers>

using namespace mlir;
using std::numbers::pi;

namespace opweld::expanders {
namespace {

using enum gk::MapKind;

/// The terms of ζ that are added one by one. With `kBernoulli`, the rest is as good as float64.
constexpr int kZetaTerms = 9;
/// Up to here, e^(ln n!) rounds to n!.
constexpr double kMaxExactFactorial = 15;

/// Σ B₂ₖ/(divisor(2k)·x^(2k − 2)) over k ≥ 1, for x ≥ `kStirlingFrom`.
Tensor bernoulliSeries(Tensor x, double (*divisor)(double)) {
  SmallVector<double> terms;
  for (double number : ArrayRef(kBernoulli).take_front(isFloat32(x) ? 3 : 9))
    terms.push_back(number / divisor(2.0 * static_cast<double>(terms.size() + 1)));
  return polynomial(terms, square(1 / x));
}

/// x less the nearest whole number, exactly. Multiplying that by π loses no digits of a sine.
Tensor offsetFromWhole(Tensor x) { return x - map(Round, x); }

/// ln Γ(x) for x from ½ to `kStirlingFrom` + 1, given its distances from the two zeros.
Tensor moderateLogGamma(Tensor x, Tensor fromOne, Tensor fromTwo) {
  Tensor series = sumSeries(kLogGammaSeries, x);
  Tensor zeros = fromOne * fromTwo;
  return series * (zeros / (x + 1));
}

/// Γ(x) is Γ(x + 1)/x near zero, and −π/(x·sin πx·Γ(−x)) below that.
Tensor logGamma(Tensor x) {
  Tensor a = abs(x);
  Tensor isSmall = a < 0.5;
  Tensor shifted = select(isSmall, x + 1, a);
  Tensor fromOne = select(isSmall, x, a - 1);
  // Adding zero makes +0 of the zero at 1.
  Tensor moderate = moderateLogGamma(shifted, fromOne, fromOne - 1) + 0;
  Tensor logarithm = log(a);
  Tensor rest = stirlingRemainder(a) + (std::log(2 * pi) - 1) / 2;
  Tensor lowered = logarithm - 1;
  Tensor large = fma(a - 0.5, lowered, rest);
  Tensor direct = select(a < kStirlingFrom, moderate, large);

  Tensor offset = abs(offsetFromWhole(x));
  Tensor sine = map(Sin, offset * pi);
  Tensor reflected = -log(a * sine / pi) - direct;
  reflected = select(0 < offset, reflected, kInfinity);
  Tensor small = moderate - logarithm;
  return select(isSmall, small, select(x < 0, reflected, direct));
}

/// ψ(x) is ψ(x + 1) − 1/x near zero, and ψ(1 − x) − π·cot πx below that.
Tensor digamma(Tensor x) {
  Tensor isSmall = abs(x) < 0.5;
  Tensor mirrored = select(x < 0, 1 - x, x);
  Tensor a = select(isSmall, x + 1, mirrored);
  double root = isFloat32(x) ? static_cast<float>(kDigammaRoot[0]) : kDigammaRoot[0];
  Tensor fromRoot = a - root - (kDigammaRoot[0] - root + kDigammaRoot[1]);
  Tensor series = sumSeries(kDigammaSeries, a);
  Tensor moderate = series * (fromRoot / (a + 0.25));
  Tensor rest = (bernoulliSeries(a, [](double n) { return n; }) / a + 0.5) / a;
  Tensor large = log(a) - rest;
  Tensor direct = select(a < kStirlingFrom, moderate, large);

  Tensor offset = offsetFromWhole(x);
  Tensor cosine = map(Sin, (0.5 - abs(offset)) * pi) * pi;
  Tensor reflected = direct - cosine / map(Sin, offset * pi);
  reflected = select(equal(offset, 0), kNan, reflected);
  Tensor small = moderate - 1 / x;
  return select(isSmall, small, select(x < 0, reflected, direct));
}

/// Σ ((q + k)/unit)^−s over k ≥ 0, for q > 0. After the first terms, the rest is Euler and
/// Maclaurin's a^(1 − s)·(1/(s − 1) + 1/2a + Σ B₂ⱼ·s(s + 1)…(s + 2j − 2)/((2j)!·a²ʲ)).
Tensor positiveZeta(Tensor s, Tensor q, Tensor unit) {
  Tensor a = q + kZetaTerms;
  Tensor inverse = 1 / a;
  Tensor series = kBernoulli[std::size(kBernoulli) - 1];
  for (int j = std::size(kBernoulli) - 1; j > 0; --j) {
    Tensor growth = (s + (2 * j - 1)) * inverse;
    growth = growth * ((s + 2 * j) * inverse);
    series = fma(growth * (1.0 / ((2 * j + 1) * (2 * j + 2))), series, kBernoulli[j - 1]);
  }
  Tensor lowered = s - 1;
  Tensor rest = fma(s * inverse, series, 1) * inverse;
  rest = fma(rest, 0.5, 1 / lowered);
  Tensor power = map(Pow, {a / unit, -lowered}) * unit;
  rest = select(equal(power, 0), 0, power * rest);

  // The first terms lie along a new last axis, since each power is a long piece of code.
  auto widen = [](Tensor x) { return x.isLiteral() ? x : insertAxes(x, x.rank()); };
  Tensor steps = castTo(iota(q.builder(), kZetaTerms), q.element());
  Tensor bases = widen(q) + steps;
  bases = bases / widen(unit);
  Tensor terms = map(Pow, {bases, -widen(s)});
  Axes last = {terms.rank() - 1};
  return dropAxes(sum(terms, last), last) + rest;
}

/// The same for any q. With f = q − ⌊q⌋, the negative terms are ±(ζ(s, 1 − f) − ζ(s, 1 − q)).
Tensor hurwitzZeta(Tensor s, Tensor q, Tensor unit) {
  Tensor isNegative = q < 0;
  Tensor whole = map(Floor, q);
  Tensor above = positiveZeta(s, select(isNegative, q - whole, q), unit);
  Tensor below = positiveZeta(s, whole + 1 - q, unit);
  Tensor beyond = positiveZeta(s, 1 - q, unit);
  Tensor sign = map(Pow, {-1, s});
  Tensor reflected = fma(sign, below, above);
  reflected = fma(-sign, beyond, reflected);
  Tensor y = select(isNegative, reflected, above);
  return select(equal(minimum(whole, 0), q), kInfinity, y);
}

/// A power magnifies the rounding of its base by its exponent, so ζ is computed in float64.
Tensor inFloat64(Tensor x) { return castTo(x, x.builder().ops.getF64Type()); }

Results zeta(OpCall &op) {
  Tensor s = inFloat64(op.input(0));
  Tensor y = hurwitzZeta(s, inFloat64(op.input(1)), 1);
  return {select(1 < s, y, select(equal(s, 1), kInfinity, s * kNan))};
}

/// (−1)ⁿ⁺¹·n!·ζ(n + 1, x). A large n! goes into the terms of ζ, since either alone may overflow.
Results polygamma(OpCall &op) {
  Tensor n = inFloat64(op.input(0));
  Tensor x = inFloat64(op.input(1));
  Tensor s = n + 1;
  Tensor logarithm = logGamma(s);
  Tensor isSmall = n <= kMaxExactFactorial;
  Tensor factor = select(isSmall, map(Round, exp(logarithm)), 1);
  factor = factor * map(Pow, {-1, s});
  Tensor y = factor * hurwitzZeta(s, x, select(isSmall, 1, exp(logarithm / s)));
  y = select(equal(n, 0), digamma(x), y);
  return {select(n < 0, kNan, y)};
}

template <size_t Which>
Results incompleteGamma(OpCall &op) {
  return {std::get<Which>(incompleteGammas(op.input(0), op.input(1)))};
}

} // namespace

Tensor stirlingRemainder(Tensor x) {
  return bernoulliSeries(x, [](double n) { return n * (n - 1); }) / x;
}

Tensor logFactorial(Tensor x) {
  Tensor shifted = x + 1;
  return moderateLogGamma(shifted, x, x - 1);
}

OpRows gammaFunctionOps() {
  return {
      functionRow({"Lgamma"}, ofInput<logGamma>, "ln abs(Γ(x))"),
      functionRow({"Digamma"}, ofInput<digamma>, "ψ(x) = Γ′(x)/Γ(x)"),
      {.names = {"Polygamma"},
       .inputs = {{"n", Operand::OwnType}, {"x"}},
       .mainInput = 1,
       .expand = polygamma,
       .summary = "The nth derivative of ψ(x), or NaN unless n is a whole number from 0 on",
       .fusion = Fusion::Reduction},
      {.names = {"Zeta"},
       .inputs = {{"x"}, {"q"}},
       .expand = zeta,
       .summary = "Σ (q + k)^−x over k ≥ 0",
       .fusion = Fusion::Reduction},
      {.names = {"Igamma"},
       .inputs = {{"a"}, {"x"}},
       .expand = incompleteGamma<0>,
       .summary = "The share of Γ(a) = ∫ tᵃ⁻¹·e^−t dt that lies below x"},
      {.names = {"Igammac"},
       .inputs = {{"a"}, {"x"}},
       .expand = incompleteGamma<1>,
       .summary = "1 − Igamma(a, x), accurate in the tail"},
  };
}

} // namespace opweld::expanders
