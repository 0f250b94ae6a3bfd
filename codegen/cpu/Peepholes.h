#ifndef OPWELD_CODEGEN_CPU_PEEPHOLES_H
#define OPWELD_CODEGEN_CPU_PEEPHOLES_H

namespace llvm {
class Function;
} // namespace llvm

namespace opweld::codegen::cpu {

/// Rewrites the forms of optimised IR for which LLVM would select wrong or slow instructions.
void applyPeepholes(llvm::Function &function, bool hasAvx512);

/// LLVM 22.1 moves a rounding to half into a `copysign`, takes the sign from the double that its
/// operand was rounded from, and then calls a library to make a half of that. Integer ops leave it
/// nothing to look through. One of the peepholes, which the simulator needs too.
void copySignsAsBits(llvm::Function &function);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PEEPHOLES_H
