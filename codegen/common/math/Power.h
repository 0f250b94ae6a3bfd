// Powers and roots.

#ifndef OPWELD_CODEGEN_COMMON_MATH_POWER_H
#define OPWELD_CODEGEN_COMMON_MATH_POWER_H

#include "codegen/common/math/Facts.h"
#include "codegen/common/math/Lanes.h"

namespace opweld::codegen {

/// Floats follow C's `pow`. Integers wrap, and a negative exponent truncates toward zero.
/// `powers` counts only if `x` is the constant 2.
Lanes pow(Lanes x, Lanes y, Powers powers);

/// √(x² + y²), as C's `hypot`.
Lanes hypot(Lanes x, Lanes y);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_POWER_H
