#include "compiler/formats/upstream/Dialects.h"

#include "compiler/ir/Graph.h"
#include "compiler/ir/Unsupported.h"

#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace opweld::formats {
namespace {

/// The lowering takes it for granted that tensors are ranked and hold plain numbers.
LogicalResult checkTypes(Operation *op) {
  for (TypeRange types : {TypeRange(op->getOperandTypes()), TypeRange(op->getResultTypes())})
    for (Type type : types)
      if (auto tensor = dyn_cast<TensorType>(type))
        if (!tensor.hasRank() || !tensor.getElementType().isIntOrIndexOrFloat())
          return gk::emitUnsupported(op->getLoc())
                 << "the type " << type << " is not supported; expected a ranked tensor of numbers";
  return success();
}

} // namespace

void registerUpstreamDialects(DialectRegistry &registry) {
  // torch-mlir declares a random seed as a global of ml_program, whether or not it is used.
  registry.insert<affine::AffineDialect, arith::ArithDialect, cf::ControlFlowDialect,
                  linalg::LinalgDialect, math::MathDialect, ml_program::MLProgramDialect,
                  scf::SCFDialect, tensor::TensorDialect, tosa::TosaDialect>();
}

LogicalResult lowerTosa(ModuleOp module) {
  MLIRContext *context = module.getContext();
  Dialect *dialect = context->getLoadedDialect<tosa::TosaDialect>();
  if (!dialect)
    return success();
  bool hasTosa = false;
  WalkResult labelled = module.walk([&](Operation *op) -> WalkResult {
    if (op->getDialect() != dialect)
      return success();
    hasTosa = true;
    op->setLoc(originOf(op, op->getName().getStringRef()));
    return checkTypes(op);
  });
  if (!hasTosa || labelled.wasInterrupted())
    return failure(labelled.wasInterrupted());

  PassManager passes(context);
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(tosa::createTosaToLinalgNamed());
  functions.addPass(tosa::createTosaToLinalg());
  functions.addPass(createTosaToArithPass({.includeApplyRescale = true}));
  functions.addPass(createTosaToTensorPass());
  // The module was verified, so an error now means that the lowering does not cover it.
  ScopedDiagnosticHandler handler(context, [](Diagnostic &error) {
    gk::markUnsupported(error);
    return failure();
  });
  return passes.run(module);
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

} // namespace opweld::formats
