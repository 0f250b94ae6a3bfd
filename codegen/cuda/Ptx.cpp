#include "codegen/cuda/Ptx.h"

#include "codegen/common/LlvmIr.h"
#include "codegen/common/Targets.h"
#include "codegen/cuda/NanBits.h"
#include "codegen/cuda/Thread.h"

#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace opweld::codegen::cuda {

PtxWriter::PtxWriter(const Architecture &architecture) {
  TargetOptions options;
  // Gives the `.rn` forms of add and mul, which ptxas may not contract either.
  options.AllowFPOpFusion = FPOpFusion::Strict;
  Triple triple("nvptx64-nvidia-cuda");
  machine.reset(targetFor(triple).createTargetMachine(
      triple, architecture.name(), "+ptx" + std::to_string(architecture.ptxVersion), options,
      std::nullopt, std::nullopt, CodeGenOptLevel::Less));
}

PtxWriter::~PtxWriter() = default;

void PtxWriter::prepare(llvm::Module &module) const {
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  for (llvm::Function &function : module) {
    if (function.getIntrinsicID() == Intrinsic::nvvm_read_ptx_sreg_tid_x)
      for (User *call : function.users())
        cast<CallInst>(call)->addRangeRetAttr({APInt(32, 0), APInt(32, kBlockThreads)});
    if (function.isDeclaration())
      continue;
    function.addFnAttr("nvvm.maxntid", std::to_string(kBlockThreads));
    function.addFnAttr("no-builtins");
    function.setDoesNotThrow();
    function.setConvergent();
    function.addParamAttr(0, Attribute::NoAlias);
    function.addParamAttr(0, Attribute::ReadOnly);
    // Only in the entry block is a local array a fixed part of the frame.
    for (BasicBlock &block : drop_begin(function))
      for (Instruction &instruction : make_early_inc_range(block))
        if (isa<AllocaInst>(instruction))
          instruction.moveBefore(function.getEntryBlock().begin());
  }
  optimise(module, *machine);
}

std::string PtxWriter::assembly(llvm::Module &module) const {
  for (llvm::Function &function : module)
    changeSignsAsBits(function);
  SmallString<0> text;
  raw_svector_ostream stream(text);
  legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::AssemblyFile);
  passes.run(module);
  return text.str().str();
}

} // namespace opweld::codegen::cuda
