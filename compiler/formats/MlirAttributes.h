// MLIR keeps any attribute that it does not know, so a misspelt one would go unnoticed.

#ifndef OPWELD_COMPILER_FORMATS_MLIRATTRIBUTES_H
#define OPWELD_COMPILER_FORMATS_MLIRATTRIBUTES_H

#include "mlir/IR/BuiltinOps.h"

namespace opweld::formats {

/// Refuses a `gk.*` attribute that is unknown, misplaced or has a value of the wrong kind, and
/// an op's attribute that has an `attributeFault`.
mlir::LogicalResult checkAttributes(mlir::ModuleOp module);

/// What is wrong with a name that `op` would pass over, to go on with a default: one that is close
/// to a name that it declares, or one without a dialect on a `gk.composite`. Empty for other names.
std::string attributeFault(mlir::OperationName op, llvm::StringRef name);

} // namespace opweld::formats

#endif // OPWELD_COMPILER_FORMATS_MLIRATTRIBUTES_H
