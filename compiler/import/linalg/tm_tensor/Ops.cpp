#include "compiler/import/linalg/tm_tensor/Ops.h"

#include "compiler/import/TmTensorDialect.cpp.inc"

#define GET_OP_CLASSES
#include "compiler/import/TmTensorOps.cpp.inc"

void opweld::tm_tensor::TmTensorDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "compiler/import/TmTensorOps.cpp.inc"
      >();
}

/// The parser ends a body with this if the text does not.
void opweld::tm_tensor::YieldOp::build(mlir::OpBuilder & /*builder*/,
                                       mlir::OperationState & /*state*/) {}
