// Copies a user's function for another element type.

#ifndef OPWELD_COMPILER_IMPORT_MLIR_RETYPE_H
#define OPWELD_COMPILER_IMPORT_MLIR_RETYPE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace opweld::imports {

/// An integer or a float as a value of `element`. A float type rounds it to nearest even. Null if
/// `element` is an integer type that does not have this value.
mlir::TypedAttr convertNumber(mlir::Attribute number, mlir::Type element);

/// A verified module with a copy of `function`, and then of those that it calls, in which every
/// value and constant of the type `from` has the type `to`. Null after an error diagnostic.
mlir::OwningOpRef<mlir::ModuleOp> retype(mlir::func::FuncOp function, mlir::Type from,
                                         mlir::Type to);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_MLIR_RETYPE_H
