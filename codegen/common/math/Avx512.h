// Instructions that only AVX-512 has. Each stands in for portable code with the same results.

#ifndef OPWELD_CODEGEN_COMMON_MATH_AVX512_H
#define OPWELD_CODEGEN_COMMON_MATH_AVX512_H

#include "codegen/common/math/Lanes.h"

namespace opweld::codegen {

/// Lets the code inside `function` use them, and perhaps the extension for bfloat16.
void allowAvx512(mlir::Operation *function, bool withBFloat);
/// Whether the function that `b` is filling may.
bool hasAvx512(const mlir::OpBuilder &b);
bool hasAvx512BFloat(const mlir::OpBuilder &b);
/// Whether it may, and `x` is of f32 and fills one register or two.
bool suitsAvx512(Lanes x);

/// x·2^n for a whole number n, rounded once.
Lanes scaleByAvx512(Lanes x, Lanes n);
/// The i16 bits of the nearest bfloat16, except that a subnormal number gives zero.
Lanes toBFloatByAvx512(Lanes x);
Lanes isSubnormalByAvx512(Lanes x);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_AVX512_H
