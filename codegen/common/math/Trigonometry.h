// The circular functions and their inverses, in f32 and f64.

#ifndef OPWELD_CODEGEN_COMMON_MATH_TRIGONOMETRY_H
#define OPWELD_CODEGEN_COMMON_MATH_TRIGONOMETRY_H

#include "codegen/common/math/Lanes.h"

namespace opweld::codegen {

Lanes sin(Lanes x);
Lanes cos(Lanes x);
Lanes asin(Lanes x);
Lanes acos(Lanes x);
Lanes atan(Lanes x);
Lanes atan2(Lanes y, Lanes x);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_TRIGONOMETRY_H
