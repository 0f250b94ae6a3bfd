// Rewrites the bodies of ops into straight code on scalars, which is what the importer reads.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_BODIES_H
#define OPWELD_COMPILER_IMPORT_LINALG_BODIES_H

#include "mlir/IR/BuiltinOps.h"

namespace opweld::imports {

/// On a `tensor.extract` that came out of a branch. It may lie outside its tensor in the iterations
/// that do not take the branch.
constexpr llvm::StringLiteral kSpeculatedAttr = "gk.speculated";

/// In each body, a branch becomes both of its sides and a select, an op on whole tensors that is
/// the same in all iterations moves in front of the loops, and a tensor that only wraps scalars
/// gives way to them. What has no such form stays as it is. `module` must be verified.
void flattenBodies(mlir::ModuleOp module);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_BODIES_H
