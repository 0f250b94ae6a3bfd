// Bounds on the elements of an integer or bool tensor that hold for all inputs.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_RANGES_H
#define OPWELD_COMPILER_IMPORT_LINALG_RANGES_H

#include "mlir/IR/Value.h"
#include "llvm/IR/ConstantRange.h"

namespace opweld::imports {

/// A range that holds each element of `value`, which is a value of a graph.
llvm::ConstantRange rangeOf(mlir::Value value);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_RANGES_H
