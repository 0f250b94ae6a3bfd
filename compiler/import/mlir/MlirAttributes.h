// MLIR keeps any attribute that it does not know, so a misspelt one would go unnoticed.

#ifndef OPWELD_COMPILER_IMPORT_MLIR_MLIRATTRIBUTES_H
#define OPWELD_COMPILER_IMPORT_MLIR_MLIRATTRIBUTES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace opweld::imports {

/// Refuses a `gk.*` attribute that is unknown, misplaced or has a value of the wrong kind, and
/// an op's attribute that has an `attributeFault`.
mlir::LogicalResult checkAttributes(mlir::ModuleOp module);

/// Refuses a `gk.*` attribute in the signature of a function whose role gives it no meaning.
/// Without a `graph`, the module is a file of ops.
mlir::LogicalResult checkRoles(mlir::ModuleOp module, mlir::func::FuncOp graph = nullptr);

/// What is wrong with a name that `op` would pass over, to go on with a default: one that is close
/// to a name that it declares and that is not given, or one without a dialect on a `gk.composite`.
/// Empty for other names.
std::string attributeFault(mlir::OperationName op, llvm::StringRef name,
                           llvm::function_ref<bool(llvm::StringRef)> isGiven);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_MLIR_MLIRATTRIBUTES_H
