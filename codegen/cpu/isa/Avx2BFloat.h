// AVX2 has no instructions for bfloat16, but byte shuffles do better than what LLVM selects.

#ifndef OPWELD_CODEGEN_CPU_ISA_AVX2BFLOAT_H
#define OPWELD_CODEGEN_CPU_ISA_AVX2BFLOAT_H

namespace llvm {
class Function;
} // namespace llvm

namespace opweld::codegen::cpu {

/// Rewrites the widening and the narrowing of vectors, with the rounding before the latter.
void convertBFloatByShuffles(llvm::Function &function);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_ISA_AVX2BFLOAT_H
