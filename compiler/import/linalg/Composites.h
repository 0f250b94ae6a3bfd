// Borrows a formula from the op table.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_COMPOSITES_H
#define OPWELD_COMPILER_IMPORT_LINALG_COMPOSITES_H

#include "expanders/OpRow.h"

namespace opweld::imports {

using expanders::Tensor;

const expanders::OpRow &rowNamed(llvm::StringRef name);

/// One output of an op of the table, in primitives.
Tensor expandOp(const expanders::OpRow &row, llvm::ArrayRef<Tensor> inputs,
                llvm::ArrayRef<mlir::NamedAttribute> attrs = {}, size_t output = 0);
inline Tensor expandOp(llvm::StringRef name, llvm::ArrayRef<Tensor> inputs,
                       llvm::ArrayRef<mlir::NamedAttribute> attrs = {}, size_t output = 0) {
  return expandOp(rowNamed(name), inputs, attrs, output);
}

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_COMPOSITES_H
