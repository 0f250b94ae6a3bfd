// The logarithm and the functions built on it, in f32 and f64.

#ifndef OPWELD_CODEGEN_COMMON_MATH_LOGARITHM_H
#define OPWELD_CODEGEN_COMMON_MATH_LOGARITHM_H

#include "codegen/common/math/Lanes.h"

namespace opweld::codegen {

Lanes log(Lanes x);
/// Exact for the powers of the base.
Lanes log2(Lanes x);
Lanes log10(Lanes x);
Lanes log1p(Lanes x);
Lanes asinh(Lanes x);
Lanes acosh(Lanes x);

/// x = 2^exponent·mantissa with √½ ≤ mantissa < √2. Both are floats.
struct Decomposition {
  Lanes exponent;
  Lanes mantissa;
};

/// For positive finite `x`, subnormals too.
Decomposition decompose(Lanes x);

/// `logarithm` where `x` is positive and finite, and elsewhere C's log(x).
Lanes withLogLimits(Lanes x, Lanes logarithm);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_LOGARITHM_H
