#include "codegen/common/EmitPass.h"
#include "codegen/cuda/Backend.h"
#include "codegen/cuda/Passes.h"

using namespace mlir;

namespace opweld {
#define GEN_PASS_DEF_EMITCUDAPASS
#include "codegen/cuda/Passes.h.inc"

namespace {

struct EmitCudaPass : impl::EmitCudaPassBase<EmitCudaPass> {
  void runOnOperation() override {
    if (failed(codegen::replaceWithCode(getOperation(), codegen::cuda::kTarget,
                                        codegen::cuda::emitProgram)))
      signalPassFailure();
  }
};

} // namespace
} // namespace opweld
