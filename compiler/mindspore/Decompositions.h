// Formulas for elementwise functions that the JSON format has no primitive for.

#ifndef OPWELD_COMPILER_MINDSPORE_DECOMPOSITIONS_H
#define OPWELD_COMPILER_MINDSPORE_DECOMPOSITIONS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld::mindspore {

/// Replaces `log2`, `log10`, `hypot` and `copysign` with functions that the format has. On failure
/// it has emitted one error diagnostic.
mlir::LogicalResult decomposeForJson(mlir::func::FuncOp graph);

} // namespace opweld::mindspore

#endif // OPWELD_COMPILER_MINDSPORE_DECOMPOSITIONS_H
