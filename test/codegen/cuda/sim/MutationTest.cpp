// Plants faults in the kernels that the compiler generates.

#include "codegen/cuda/sim/Retarget.h"
#include "compiler/driver/Compiler.h"
#include "runtime/cuda/Device.h"
#include "test/runtime/Images.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Support/SourceMgr.h"

namespace opweld::test {
namespace {

constexpr const char *kTranspose = R"(
func.func @main(%x: tensor<128x256xf32>) -> tensor<256x128xf32> {
  %y = gk.transpose %x [1, 0] : tensor<128x256xf32> to tensor<256x128xf32>
  return %y : tensor<256x128xf32>
})";

constexpr const char *kSoftmax = R"(
!x = tensor<4x8192xf32>
func.func @main(%x: !x) -> !x {
  %y = gk.composite "Softmax"(%x) : (!x) -> !x
  return %y : !x
})";

using Mutation = llvm::function_ref<void(llvm::Instruction &)>;

/// Both graphs have one input and one output, of one size.
Status launchMutated(const char *graph, Mutation mutate) {
  Source source{"graph", graph};
  CompileOptions options{TargetKind::CudaSim};
  ModuleImage image = take(compile(source, options));
  llvm::LLVMContext context;
  llvm::SMDiagnostic diagnostic;
  std::unique_ptr<llvm::Module> module =
      llvm::parseAssemblyString(take(emit(source, options, Stage::Llvm)), diagnostic, context);
  REQUIRE(module);
  for (llvm::Function &function : *module)
    for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function)))
      mutate(instruction);
  take(codegen::sim::compileForHost(*module, image.programs.front()));

  Module loaded = take(Module::load(image));
  std::shared_ptr<const Binding> binding = take(loaded.bindSymbols({}));
  cuda::Device device = take(cuda::Device::current(TargetKind::CudaSim));
  cuda::DeviceBuffer x = take(device.allocate(binding->inputs[0].bytes));
  cuda::DeviceBuffer y = take(device.allocate(binding->outputs[0].bytes));
  cuda::DeviceBuffer workspace = take(device.allocate(binding->workspaceBytes));
  std::array<void *, 1> inputs{x.get()};
  std::array<void *, 1> outputs{y.get()};
  return loaded.launch(*binding,
                       {inputs, outputs, std::span(workspace.get(), binding->workspaceBytes)});
}

/// Moves each 128-bit load from global memory on by `bytes`.
Status launchShifted(const char *graph, int64_t bytes) {
  return launchMutated(graph, [&](llvm::Instruction &instruction) {
    auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (!load || load->getPointerAddressSpace() != llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL ||
        load->getType()->getPrimitiveSizeInBits() != 128)
      return;
    llvm::IRBuilder<> b(load);
    load->setOperand(0, b.CreatePtrAdd(load->getPointerOperand(), b.getInt64(bytes)));
  });
}

TEST_CASE("a generated kernel without its barriers races") {
  for (const char *graph : {kTranspose, kSoftmax}) {
    CHECK(outcome(launchMutated(graph, [](llvm::Instruction &) {})) == "ok");
    auto removeBarrier = [](llvm::Instruction &instruction) {
      auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      if (call && call->getIntrinsicID() == llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all)
        call->eraseFromParent();
    };
    CHECK(failsWith(launchMutated(graph, removeBarrier), "with no barrier between them"));
  }
}

TEST_CASE("a generated kernel that loads one vector too far is out of bounds") {
  CHECK(failsWith(launchShifted(kSoftmax, 16),
                  "16 bytes at offset 131072 of buffer 0 (131072 bytes) is out of bounds"));
}

TEST_CASE("a generated kernel that loads vectors one element off is misaligned") {
  CHECK(failsWith(launchShifted(kSoftmax, 4), "is not aligned to 16 bytes"));
}

} // namespace
} // namespace opweld::test
