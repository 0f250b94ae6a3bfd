// Maximum, minimum and sign. They pass NaN on, and −0 is below +0.

#ifndef OPWELD_CODEGEN_COMMON_MATH_ORDERING_H
#define OPWELD_CODEGEN_COMMON_MATH_ORDERING_H

#include "codegen/common/math/Lanes.h"

namespace opweld::codegen {

/// LLVM would compare and select widened halves as halves, which x86 has no vectors for.
Lanes keptWide(Lanes x);

Lanes maximum(Lanes x, Lanes y);
Lanes minimum(Lanes x, Lanes y);
/// −1, +0 or 1.
Lanes sign(Lanes x);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_ORDERING_H
