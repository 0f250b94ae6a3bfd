#include "codegen/common/EmitPass.h"
#include "codegen/cpu/Backend.h"
#include "codegen/cpu/Passes.h"

using namespace mlir;

namespace opweld {
#define GEN_PASS_DEF_EMITCPUPASS
#include "codegen/cpu/Passes.h.inc"

namespace {

struct EmitCpuPass : impl::EmitCpuPassBase<EmitCpuPass> {
  using EmitCpuPassBase::EmitCpuPassBase;

  void runOnOperation() override {
    auto architecture = codegen::cpu::Architecture::named(arch.getValue());
    if (!architecture) {
      getOperation().emitError(architecture.error().message);
      return signalPassFailure();
    }
    if (!tuning.empty())
      architecture->tuning = tuning;
    auto emit = [&](const gk::Kernels &kernels) {
      return FailureOr<codegen::cpu::EmittedProgram>(emitProgram(kernels, *architecture));
    };
    if (failed(codegen::replaceWithCode(getOperation(), codegen::cpu::kTarget, emit)))
      signalPassFailure();
  }
};

} // namespace
} // namespace opweld
