#include "codegen/common/Targets.h"

#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

namespace opweld::codegen {

const llvm::Target &targetFor(const llvm::Triple &triple) {
  // LLVM's registry has no lock, so all back ends enter it before any is looked up.
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  std::string error;
  return *llvm::TargetRegistry::lookupTarget(triple, error);
}

} // namespace opweld::codegen
