// Casts between element types, on values in the register form of Elementwise.h.

#ifndef OPWELD_CODEGEN_COMMON_MATH_CONVERSION_H
#define OPWELD_CODEGEN_COMMON_MATH_CONVERSION_H

#include "codegen/common/math/Facts.h"
#include "codegen/common/math/Lanes.h"

namespace opweld::codegen {

/// Rounds an f32 to the nearest number of `element` if that is f16 or bf16, with ties to even.
Lanes roundTo(Lanes x, mlir::Type element, Nans nans);

/// Floats round once, to nearest even. A float to an integer saturates, and NaN gives 0.
Lanes convert(Lanes x, mlir::Type source, mlir::Type target, Nans nans);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_CONVERSION_H
