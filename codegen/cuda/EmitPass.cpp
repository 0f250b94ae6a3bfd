#include "codegen/cuda/Backend.h"
#include "codegen/cuda/Passes.h"
#include "ir/Graph.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opweld {
#define GEN_PASS_DEF_EMITCUDAPASS
#include "codegen/cuda/Passes.h.inc"

namespace {

struct EmitCudaPass : impl::EmitCudaPassBase<EmitCudaPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto graphs = llvm::to_vector(module.getOps<func::FuncOp>());
    if (graphs.size() != 1 || !graphs.front()->hasAttr(gk::kWorkspaceAttr) ||
        !graphs.front()->hasAttr(gk::kGpuAttr)) {
      module.emitError("expected one graph that is fused for the GPU, with a planned workspace");
      return signalPassFailure();
    }
    auto emitted = codegen::cuda::emitProgram(graphs.front());
    if (failed(emitted))
      return signalPassFailure();
    module.getBodyRegion().takeBody(emitted->code->getBodyRegion());
  }
};

} // namespace
} // namespace opweld
