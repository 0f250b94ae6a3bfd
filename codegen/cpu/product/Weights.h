// Chooses the layout of the weights that are the same at every call.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_WEIGHTS_H
#define OPWELD_CODEGEN_CPU_PRODUCT_WEIGHTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld::codegen::cpu {

/// Lets each `gk.dot` read its fixed operand from a copy in panels (`Panels.h`), through views that
/// undo the packing. So no meaning changes, and a kernel that knows nothing of panels is still
/// right. Narrow weights and their scales are packed as they are, before any cast.
/// Filters that are copied in each call anyway are copied into panels too.
void packWeights(mlir::func::FuncOp graph);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_WEIGHTS_H
