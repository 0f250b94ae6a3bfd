// The integer arithmetic of TOSA's quantised ops.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_TOSA_FIXEDPOINT_H
#define OPWELD_COMPILER_IMPORT_LINALG_TOSA_FIXEDPOINT_H

#include "compiler/import/linalg/tosa/TosaOp.h"

namespace opweld::imports {

/// x + zeroPoint, clipped to the range of `element`. The type of `x` is signed, and wider than
/// `element` unless that has 64 bits.
Tensor quantize(Tensor x, Tensor zeroPoint, mlir::Type element);

/// total/count as the specification computes an average: by a 32-bit multiplier for 1/count. Both
/// are i64, and `count` lies between 1 and `maxCount`.
Tensor divideByCount(Tensor total, Tensor count, int64_t maxCount);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_TOSA_FIXEDPOINT_H
