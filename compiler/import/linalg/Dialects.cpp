#include "compiler/import/linalg/Dialects.h"

#include "compiler/import/linalg/tm_tensor/Ops.h"

#include "ir/Graph.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace mlir;

namespace opweld::imports {

void registerInputDialects(DialectRegistry &registry) {
  // torch-mlir declares a random seed as a global of ml_program, whether or not it is used.
  registry.insert<affine::AffineDialect, arith::ArithDialect, cf::ControlFlowDialect,
                  linalg::LinalgDialect, math::MathDialect, ml_program::MLProgramDialect,
                  scf::SCFDialect, tensor::TensorDialect, tm_tensor::TmTensorDialect,
                  tosa::TosaDialect>();
}

Location originOf(Operation *op, const Twine &name) {
  if (gk::Origin::of(op->getLoc()))
    return op->getLoc();
  MLIRContext *context = op->getContext();
  auto position = op->getLoc()->findInstanceOf<FileLineColLoc>();
  std::string place = position ? "line " + std::to_string(position.getLine()) : "";
  return NameLoc::get(StringAttr::get(context, place),
                      NameLoc::get(StringAttr::get(context, name), op->getLoc()));
}

} // namespace opweld::imports
