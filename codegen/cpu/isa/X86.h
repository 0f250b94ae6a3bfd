// The hooks that all instruction sets of x86-64 share.

#ifndef OPWELD_CODEGEN_CPU_ISA_X86_H
#define OPWELD_CODEGEN_CPU_ISA_X86_H

#include "codegen/cpu/isa/InstructionSet.h"

namespace opweld::codegen::cpu {

void fenceX86Stores(Builder &b);
void applyX86Peepholes(llvm::Function &function);
bool relocateX86(uint64_t type, uint8_t *code, int64_t place, int64_t target);

/// LLVM 22.1 moves a rounding to half into a `copysign`, takes the sign from the double that its
/// operand was rounded from, and then calls a library to make a half of that. Integer ops leave it
/// nothing to look through. One of the peepholes, which the simulator needs too.
void copySignsAsBits(llvm::Function &function);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_ISA_X86_H
