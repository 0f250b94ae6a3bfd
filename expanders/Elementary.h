// The elementary functions of real numbers that are formulas and no `gk.map`. They take float32 or
// float64, and follow C for zeros, infinities and NaN.

#ifndef OPWELD_EXPANDERS_ELEMENTARY_H
#define OPWELD_EXPANDERS_ELEMENTARY_H

#include "expanders/Tensor.h"

#include <limits>

namespace opweld::expanders {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
/// From this |x| on, e^−|x| is nothing beside e^|x|, even in float64.
constexpr double kOneSided = 20;

/// These two take 16-bit floats as well.
Tensor roundUp(Tensor x);
Tensor roundTowardZero(Tensor x);

Tensor tangent(Tensor x);
Tensor hyperbolicSine(Tensor x);
Tensor hyperbolicCosine(Tensor x);
Tensor inverseHyperbolicTangent(Tensor x);
Tensor cubeRoot(Tensor x);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_ELEMENTARY_H
