// Evaluates elementwise functions at compile time.

#ifndef OPWELD_PASSES_SIMPLIFY_FOLD_H
#define OPWELD_PASSES_SIMPLIFY_FOLD_H

#include "ir/Ops.h"

namespace opweld {

/// The bits that a kernel would give for `kind` of the scalars `operands`, or null. Only what IEEE
/// 754 defines exactly is folded; the rest is left to the kernel, which computes it once.
mlir::TypedAttr foldMap(gk::MapKind kind, llvm::ArrayRef<mlir::TypedAttr> operands,
                        mlir::Type result);

/// Whether `value` would fold to one number if all sizes were fixed.
bool foldsForFixedSizes(mlir::Value value);

} // namespace opweld

#endif // OPWELD_PASSES_SIMPLIFY_FOLD_H
