// Reduces an angle of any size modulo π/2.

#ifndef OPWELD_CODEGEN_COMMON_MATH_QUADRANT_H
#define OPWELD_CODEGEN_COMMON_MATH_QUADRANT_H

#include "codegen/common/math/Lanes.h"

namespace opweld::codegen {

/// angle = quadrant·π/2 + rest, modulo 2π, with |rest| < 0.8.
struct ReducedAngle {
  /// An integer as wide as the angle, of which only the low two bits count.
  Lanes quadrant;
  Lanes rest;
};

/// For an angle that is not negative. Infinity leaves a rest of NaN.
ReducedAngle reduceAngle(Lanes angle);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_QUADRANT_H
