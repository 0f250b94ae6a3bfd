// The element types and formats that the caller of an op of the op table has left open.

#ifndef OPWELD_COMPILER_BUILDER_OPENTYPES_H
#define OPWELD_COMPILER_BUILDER_OPENTYPES_H

#include "compiler/import/json/Description.h"
#include "expanders/TensorBuilder.h"

namespace opweld::imports {

/// Gives a type to each operand that is a bare number. Fails in `builder` if one does not fit.
void typeNumbers(expanders::TensorBuilder &builder, OpEntry &op);

/// What to declare for a trial of the primitives whose declared type takes part in computing them.
mlir::Type likelyType(const OpEntry &op);
/// The type of an output that such a trial has computed in the type `computed`.
mlir::Type roundedType(const OpEntry &op, mlir::Type computed);
/// The format of an output of this rank, for an op that is no composite.
llvm::StringRef formatOfPrimitive(const OpEntry &op, int64_t rank);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_BUILDER_OPENTYPES_H
