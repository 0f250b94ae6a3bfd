// The names of element types, and which type an op computes in.

#ifndef OPWELD_EXPANDERS_ELEMENTTYPES_H
#define OPWELD_EXPANDERS_ELEMENTTYPES_H

#include "mlir/IR/BuiltinTypes.h"

namespace opweld::expanders {

/// The type that descriptions call `name`, such as "float16". Null if there is none.
mlir::Type elementNamed(llvm::StringRef name, mlir::MLIRContext *context);
llvm::StringRef nameOf(mlir::Type element);
/// Every type that has a name.
llvm::SmallVector<mlir::Type> allElements(mlir::MLIRContext *context);

inline bool isFloat(mlir::Type element) { return mlir::isa<mlir::FloatType>(element); }
inline bool isBool(mlir::Type element) { return element.isInteger(1); }
inline bool isComplex(mlir::Type element) {
  return mlir::isa_and_nonnull<mlir::ComplexType>(element);
}
/// The type of a complex number's parts, else the type itself.
inline mlir::Type partOf(mlir::Type element) {
  return isComplex(element) ? mlir::cast<mlir::ComplexType>(element).getElementType() : element;
}

/// float32 for a 16-bit float, else the type itself.
mlir::Type widened(mlir::Type element);
/// The type itself for a float, else float32 or float64, whichever holds its values.
mlir::Type floatFor(mlir::Type element);
/// The type that two operands meet in: as in NumPy, but a mix never gives a 16-bit float.
mlir::Type promote(mlir::Type a, mlir::Type b);
/// The type in which terms of `element` are summed, so that only the `result` rounds or wraps.
mlir::Type sumType(mlir::Type element, mlir::Type result);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_ELEMENTTYPES_H
