// Checks that inlining all calls comes to an end.

#ifndef OPWELD_COMPILER_IMPORT_MLIR_CALLS_H
#define OPWELD_COMPILER_IMPORT_MLIR_CALLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringMap.h"

namespace opweld::imports {

/// Refuses cycles, and calls that would inline too much, among what `functions` reach through
/// `func.call`, and through a `gk.composite` that names one of `definitions`.
mlir::LogicalResult checkCalls(llvm::ArrayRef<mlir::func::FuncOp> functions,
                               const llvm::StringMap<mlir::func::FuncOp> &definitions = {});

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_MLIR_CALLS_H
