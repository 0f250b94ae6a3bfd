// torch-mlir's `tm_tensor` dialect. Ops.td describes it.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_TM_TENSOR_OPS_H
#define OPWELD_COMPILER_IMPORT_LINALG_TM_TENSOR_OPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "compiler/import/TmTensorDialect.h.inc"

#define GET_OP_CLASSES
#include "compiler/import/TmTensorOps.h.inc"

#endif // OPWELD_COMPILER_IMPORT_LINALG_TM_TENSOR_OPS_H
