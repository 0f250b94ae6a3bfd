// The dialects of MLIR itself that opweld reads.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_DIALECTS_H
#define OPWELD_COMPILER_IMPORT_LINALG_DIALECTS_H

#include "mlir/IR/BuiltinOps.h"

namespace opweld::imports {

constexpr llvm::StringLiteral kUnknownOp =
    "this op is not supported; expected gk, linalg on tensors or TOSA";

/// Registers them, which loads none.
void registerInputDialects(mlir::DialectRegistry &registry);

/// A `gk::Origin` called `name` at the line and column of `op`, unless `op` has an origin already.
mlir::Location originOf(mlir::Operation *op, const llvm::Twine &name);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_DIALECTS_H
