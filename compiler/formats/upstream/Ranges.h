// Bounds on the elements of an integer or bool tensor that hold for all inputs.

#ifndef OPWELD_COMPILER_FORMATS_UPSTREAM_RANGES_H
#define OPWELD_COMPILER_FORMATS_UPSTREAM_RANGES_H

#include "mlir/IR/Value.h"
#include "llvm/IR/ConstantRange.h"

namespace opweld::formats {

/// A range that holds each element of `value`, which is a value of a graph.
llvm::ConstantRange rangeOf(mlir::Value value);

} // namespace opweld::formats

#endif // OPWELD_COMPILER_FORMATS_UPSTREAM_RANGES_H
