// Error and Bessel functions, each a smooth series times a factor that takes up its growth or
// decay.

#include "expanders/ops/SpecialFunctions.h"

#include "expanders/Elementary.h"
#include "expanders/ops/Families.h"
#include "expanders/ops/Pointwise.h"
#include "expanders/ops/Series.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// From here on, erfc is zero even in float64.
constexpr double kErfcVanishes = 28;
/// From here on, x + 3/2 is x even in float64.
constexpr double kHuge = 0x1p60;

Tensor inverseErf(Tensor x) {
  Tensor below = 1 - x;
  Tensor depth = -log(below * (1 + x));
  Tensor series = sumSeries(kErfinvSeries, depth);
  return x * select(equal(abs(x), 1), kInfinity, series * sqrt(depth + 2));
}

Tensor besselI0e(Tensor x) {
  Tensor magnitude = abs(x);
  return sumSeries(kBesselI0Series, magnitude) / sqrt(magnitude + 0.25);
}

Tensor besselI1e(Tensor x) {
  Tensor magnitude = abs(x);
  Tensor even = sumSeries(kBesselI1Series, magnitude);
  even = even / sqrt(magnitude + 1.5);
  Tensor bounded = minimum(maximum(x, -kHuge), kHuge);
  return even * (bounded / (abs(bounded) + 1.5));
}

} // namespace

/// Not 1 − erf x, which loses the tail. e^−x² is corrected for the rounding of x².
Tensor complementaryErf(Tensor x) {
  Tensor magnitude = minimum(abs(x), kErfcVanishes);
  Tensor squared = square(magnitude);
  Tensor lost = fma(-magnitude, magnitude, squared);
  Tensor scaled = sumSeries(kErfcSeries, magnitude) / fma(magnitude, 2, 1);
  Tensor tail = fma(scaled, lost, scaled) * exp(-squared);
  return select(x < 0, 2 - tail, tail);
}

OpRows specialFunctionOps() {
  return {
      functionRow({"Erfc"}, ofInput<complementaryErf>, "1 − erf x, accurate in the tail"),
      functionRow({"Erfinv"}, ofInput<inverseErf>, "The y with erf y = x"),
      functionRow({"BesselI0e"}, ofInput<besselI0e>, "e^−abs(x)·I₀(x)"),
      functionRow({"BesselI1e"}, ofInput<besselI1e>, "e^−abs(x)·I₁(x)"),
  };
}

} // namespace opweld::expanders
