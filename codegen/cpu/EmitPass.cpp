#include "codegen/cpu/Backend.h"
#include "codegen/cpu/Passes.h"
#include "ir/Graph.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opweld {
#define GEN_PASS_DEF_EMITCPUPASS
#include "codegen/cpu/Passes.h.inc"

namespace {

bool isPlanned(func::FuncOp graph) {
  return graph->getAttrOfType<gk::SizeAttr>(gk::kWorkspaceAttr) &&
         llvm::all_of(graph.getOps<gk::KernelOp>(), [](gk::KernelOp kernel) {
           return kernel.getLaunch() && kernel.getBuffers();
         });
}

struct EmitCpuPass : impl::EmitCpuPassBase<EmitCpuPass> {
  using EmitCpuPassBase::EmitCpuPassBase;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto architecture = codegen::cpu::Architecture::named(arch.getValue());
    auto graphs = llvm::to_vector(module.getOps<func::FuncOp>());
    if (!architecture || graphs.size() != 1 || !isPlanned(graphs.front())) {
      module.emitError(architecture ? "expected one graph with a planned workspace"
                                    : architecture.error().message);
      return signalPassFailure();
    }
    if (!tuning.empty())
      architecture->tuning = tuning;
    auto emitted = codegen::cpu::emitProgram(graphs.front(), *architecture);
    if (failed(emitted))
      return signalPassFailure();
    module.getBodyRegion().takeBody(emitted->code->getBodyRegion());
  }
};

} // namespace
} // namespace opweld
