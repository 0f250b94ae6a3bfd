// Rewrites the forms of optimised IR for which LLVM would select wrong or slow NEON instructions.

#ifndef OPWELD_CODEGEN_CPU_ISA_NEONPEEPHOLES_H
#define OPWELD_CODEGEN_CPU_ISA_NEONPEEPHOLES_H

#include "codegen/cpu/isa/InstructionSet.h"

namespace opweld::codegen::cpu {

void applyNeonPeepholes(llvm::Function &function);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_ISA_NEONPEEPHOLES_H
