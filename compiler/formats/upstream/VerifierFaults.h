// Ops on which MLIR 22's verifier crashes instead of reporting an error.

#ifndef OPWELD_COMPILER_FORMATS_UPSTREAM_VERIFIERFAULTS_H
#define OPWELD_COMPILER_FORMATS_UPSTREAM_VERIFIERFAULTS_H

#include "mlir/IR/BuiltinOps.h"

namespace opweld::formats {

/// Refuses those ops, and then runs the verifier.
mlir::LogicalResult verifySafely(mlir::ModuleOp module);

} // namespace opweld::formats

#endif // OPWELD_COMPILER_FORMATS_UPSTREAM_VERIFIERFAULTS_H
