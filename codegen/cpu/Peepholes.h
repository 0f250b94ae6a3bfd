#ifndef OPWELD_CODEGEN_CPU_PEEPHOLES_H
#define OPWELD_CODEGEN_CPU_PEEPHOLES_H

namespace llvm {
class Function;
} // namespace llvm

namespace opweld::codegen::cpu {

/// Rewrites the forms of optimised IR for which LLVM would select wrong or slow instructions.
void applyPeepholes(llvm::Function &function, bool hasAvx512);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PEEPHOLES_H
