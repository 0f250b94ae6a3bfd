// The names of element types, and which type an op computes in.

#ifndef OPWELD_EXPANDERS_ELEMENTTYPES_H
#define OPWELD_EXPANDERS_ELEMENTTYPES_H

#include "mlir/IR/BuiltinTypes.h"

namespace opweld::expanders {

/// The type that descriptions call `name`, such as "float16". Null if there is none.
mlir::Type elementNamed(llvm::StringRef name, mlir::MLIRContext *context);
llvm::StringRef nameOf(mlir::Type element);

inline bool isFloat(mlir::Type element) { return mlir::isa<mlir::FloatType>(element); }
inline bool isBool(mlir::Type element) { return element.isInteger(1); }

/// float32 for a 16-bit float, else the type itself.
mlir::Type widened(mlir::Type element);
/// The type itself for a float, else float32 or float64, whichever holds its values.
mlir::Type floatFor(mlir::Type element);
/// The type that two operands meet in: as in NumPy, but a mix never gives a 16-bit float.
mlir::Type promote(mlir::Type a, mlir::Type b);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_ELEMENTTYPES_H
