// Quotients and remainders of floats and integers. An integer divided by 0 gives 0 for both.

#ifndef OPWELD_CODEGEN_COMMON_MATH_DIVISION_H
#define OPWELD_CODEGEN_COMMON_MATH_DIVISION_H

#include "codegen/common/math/Lanes.h"

namespace opweld::codegen {

/// Integers round toward zero.
Lanes divide(Lanes x, Lanes y);
/// The exact remainder with the sign of `x`.
Lanes mod(Lanes x, Lanes y);

/// As NumPy's `floor_divide` and `remainder`, which has the sign of `y`.
Lanes floorDivide(Lanes x, Lanes y);
Lanes floorMod(Lanes x, Lanes y);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_DIVISION_H
