// What branches and assertions share: the reading of a condition.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_CONTROLOPS_H
#define OPWELD_COMPILER_IMPORT_LINALG_CONTROLOPS_H

#include "compiler/import/linalg/FunctionImporter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/SetVector.h"

namespace opweld::imports {

/// The values that a tree of `Op`s combines into `root`.
template <typename Op>
llvm::SmallVector<mlir::Value> leavesOf(mlir::Value root) {
  llvm::SetVector<mlir::Value> values;
  values.insert(root);
  for (size_t k = 0; k < values.size(); ++k)
    if (auto op = values[k].getDefiningOp<Op>())
      values.insert_range(op->getOperands());
  return llvm::filter_to_vector(values,
                                [](mlir::Value value) { return !value.getDefiningOp<Op>(); });
}

/// The `cmpi eq` that makes `condition`, or null.
mlir::arith::CmpIOp equalityOf(mlir::Value condition);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_CONTROLOPS_H
