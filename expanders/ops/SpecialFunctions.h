// The special functions that others are built on. They take float32 or float64.

#ifndef OPWELD_EXPANDERS_OPS_SPECIALFUNCTIONS_H
#define OPWELD_EXPANDERS_OPS_SPECIALFUNCTIONS_H

#include "expanders/Tensor.h"

namespace opweld::expanders {

Tensor complementaryErf(Tensor x);

/// From here on, Stirling's series is as good as float64.
constexpr double kStirlingFrom = 8;
/// ln Γ(x) − (x − ½)·ln x + x − ½·ln 2π, for x ≥ `kStirlingFrom`.
Tensor stirlingRemainder(Tensor x);
/// ln Γ(1 + x) for x from −½ to `kStirlingFrom`, with all its digits for a small x.
Tensor logFactorial(Tensor x);

/// The regularized incomplete gamma functions P(a, x) and Q(a, x) = 1 − P(a, x).
std::pair<Tensor, Tensor> incompleteGammas(Tensor a, Tensor x);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPS_SPECIALFUNCTIONS_H
