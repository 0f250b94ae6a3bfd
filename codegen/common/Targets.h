// LLVM's back ends.

#ifndef OPWELD_CODEGEN_COMMON_TARGETS_H
#define OPWELD_CODEGEN_COMMON_TARGETS_H

namespace llvm {
class Target;
class Triple;
} // namespace llvm

namespace opweld::codegen {

/// The back end for an x86, AArch64 or NVPTX triple. Threads may call it at once.
const llvm::Target &targetFor(const llvm::Triple &triple);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_TARGETS_H
