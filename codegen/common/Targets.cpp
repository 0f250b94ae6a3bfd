#include "codegen/common/Targets.h"

#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

namespace opweld::codegen {

/// From sm_100 on, LLVM would emit `mul.rn.f32x2` and `add.rn.f32x2`, which ptxas contracts in
/// spite of `.rn`. It leaves the scalar forms and the pairs of 16-bit floats alone. Only a global
/// option turns them off, but this copy of LLVM is opweld's own.
static void forbidFloatPairs() {
  constexpr llvm::StringLiteral kName = "nvptx-no-f32x2";
  llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(kName);
  if (!option || option->addOccurrence(/*pos=*/0, kName, "true"))
    llvm::reportFatalInternalError("LLVM does not take the option " + kName);
}

const llvm::Target &targetFor(const llvm::Triple &triple) {
  // LLVM's registry has no lock, so all back ends enter it before any is looked up.
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64AsmParser();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    forbidFloatPairs();
  });
  std::string error;
  return *llvm::TargetRegistry::lookupTarget(triple, error);
}

} // namespace opweld::codegen
