// A half is widened to f32 in a register. That makes a signalling NaN quiet, and on a GPU it makes
// every NaN the same, so the bits of a half that has only been moved are taken from where it came.

#ifndef OPWELD_CODEGEN_COMMON_MATH_HALVES_H
#define OPWELD_CODEGEN_COMMON_MATH_HALVES_H

#include "codegen/common/math/Lanes.h"

namespace opweld::codegen {

/// The f16 that the f32 `x` holds.
Lanes narrowToHalf(Lanes x);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_HALVES_H
