// The exponential and the functions built on it, in f32 and f64.

#ifndef OPWELD_CODEGEN_COMMON_MATH_EXPONENTIAL_H
#define OPWELD_CODEGEN_COMMON_MATH_EXPONENTIAL_H

#include "codegen/common/math/Facts.h"
#include "codegen/common/math/Lanes.h"

namespace opweld::codegen {

Lanes exp(Lanes x, Powers powers = Powers::All);
Lanes exp2(Lanes x, Powers powers);
/// x + y, where one is a constant and the other a power for which `Powers::NotTiny` holds.
Lanes addToPower(Lanes x, Lanes y);
Lanes expm1(Lanes x);
Lanes tanh(Lanes x);
Lanes erf(Lanes x);

/// x = n·ln 4 + r with |r| ≤ ln 2, so that e^x = e^r·root² for root = 2^n.
struct ExpReduction {
  /// x − n·(ln 4 rounded), which is exact, and n.
  Lanes head;
  Lanes n;
  Lanes root;
};

/// Where e^x is far below the smallest subnormal, `root` is 0.
ExpReduction reduceForExp(Lanes x);

/// ln 2 less its value rounded to the type of `x`.
inline double ln2Rest(Lanes x) { return x.isDouble() ? 0x1.abc9e3b39803fp-56 : -0x1.05c61p-29; }

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_EXPONENTIAL_H
