// What the passes `gk-emit-cpu` and `gk-emit-cuda` share, with the dialects that they make.

#ifndef OPWELD_CODEGEN_COMMON_EMITPASS_H
#define OPWELD_CODEGEN_COMMON_EMITPASS_H

#include "ir/Graph.h"
#include "ir/kernel/Kernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opweld::codegen {

/// Replaces the graph in `module` with the code that `emit(kernels)` gives for it.
template <typename Emit>
mlir::LogicalResult replaceWithCode(mlir::ModuleOp module, const gk::Target &target, Emit emit) {
  auto graphs = llvm::to_vector(module.getOps<mlir::func::FuncOp>());
  auto isPlaced = [](gk::KernelOp kernel) { return kernel.getLaunch() && kernel.getBuffers(); };
  if (graphs.size() != 1 || !graphs[0]->getAttrOfType<gk::SizeAttr>(gk::kWorkspaceAttr) ||
      !llvm::all_of(graphs[0].getOps<gk::KernelOp>(), isPlaced))
    return module.emitError("expected one graph with a planned workspace");
  gk::Kernels kernels(graphs[0]);
  if (failed(kernels.update()))
    return mlir::failure();
  if (&kernels.target() != &target)
    return module.emitError("expected a graph that is fused for the ") << target.name();
  auto emitted = emit(kernels);
  if (failed(emitted))
    return mlir::failure();
  module.getBodyRegion().takeBody(emitted->code->getBodyRegion());
  return mlir::success();
}

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_EMITPASS_H
