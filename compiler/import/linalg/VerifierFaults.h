// Ops on which MLIR 22's verifier crashes instead of reporting an error.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_VERIFIERFAULTS_H
#define OPWELD_COMPILER_IMPORT_LINALG_VERIFIERFAULTS_H

#include "mlir/IR/BuiltinOps.h"

namespace opweld::imports {

/// Refuses those ops, and then runs the verifier.
mlir::LogicalResult verifySafely(mlir::ModuleOp module);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_VERIFIERFAULTS_H
