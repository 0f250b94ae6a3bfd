// Special functions, each a smooth series times a factor that takes up its decay.

#include "expanders/ops/Families.h"
#include "expanders/ops/Series.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// From here on, erfc is zero even in float64.
constexpr double kErfcVanishes = 28;

/// Sums a series of Series.h at x ≥ 0 by Clenshaw's rule, with the terms that count in x's type.
Tensor sumSeries(ArrayRef<double> terms, Tensor x) {
  while (isa_and_nonnull<Float32Type>(x.element()) &&
         std::abs(terms.back()) < std::abs(terms.front()) * 0x1p-25)
    terms = terms.drop_back();
  Tensor t = 1 - 2 * kSeriesCentre / (x + kSeriesCentre);
  Tensor twice = t + t;
  Tensor older = x.builder().scalar(terms.back(), x.element());
  Tensor newer = fma(twice, older, terms.drop_back().back());
  for (double term : llvm::reverse(terms.drop_front().drop_back(2)))
    older = std::exchange(newer, fma(twice, newer, term - older));
  return fma(t, newer, terms.front() - older);
}

/// Not 1 − erf x, which loses the tail. e^−x² is corrected for the rounding of x².
Results complementaryErf(OpCall &op) {
  Tensor x = op.input(0);
  Tensor magnitude = minimum(abs(x), kErfcVanishes);
  Tensor squared = square(magnitude);
  Tensor lost = fma(-magnitude, magnitude, squared);
  Tensor scaled = sumSeries(kErfcSeries, magnitude) / fma(magnitude, 2, 1);
  Tensor tail = fma(scaled, lost, scaled) * exp(-squared);
  return {select(x < 0, 2 - tail, tail)};
}

Results besselI0e(OpCall &op) {
  Tensor magnitude = abs(op.input(0));
  return {sumSeries(kBesselI0Series, magnitude) / sqrt(magnitude + 0.25)};
}

} // namespace

OpRows specialFunctionOps() {
  return {
      {.names = {"Erfc"},
       .inputs = {{"x"}},
       .expand = complementaryErf,
       .summary = "1 − erf x, accurate in the tail"},
      {.names = {"BesselI0e"},
       .inputs = {{"x"}},
       .expand = besselI0e,
       .summary = "e^−abs(x)·I₀(x)"},
  };
}

} // namespace opweld::expanders
