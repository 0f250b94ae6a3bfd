// What the ops of `tm_tensor` mean. torch-mlir's own lowering to loops is the specification.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_TM_TENSOR_IMPORTERS_H
#define OPWELD_COMPILER_IMPORT_LINALG_TM_TENSOR_IMPORTERS_H

#include "compiler/import/linalg/FunctionImporter.h"
#include "compiler/import/linalg/tm_tensor/Ops.h"

namespace opweld::imports {

// Each gives the op's results, or fails in the builder. The counts and types of the operands and of
// the body's values have been checked, and so has `dimension`.

Results importScan(FunctionImporter &importer, tm_tensor::ScanOp op);
Results importScatter(FunctionImporter &importer, tm_tensor::ScatterOp op);
Results importSort(FunctionImporter &importer, tm_tensor::SortOp op);
Results importTopk(FunctionImporter &importer, tm_tensor::TopkOp op);

inline mlir::Value yieldedBy(mlir::Block *body) { return body->getTerminator()->getOperand(0); }

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_TM_TENSOR_IMPORTERS_H
