// Masked loads and stores, gathers and scatters for a CPU that has none of them.
//
// LLVM would branch on each lane. Here a lane that is masked off goes to a spare place on the stack
// instead, and a mask that is full or empty, as most are, takes one test.

#ifndef OPWELD_CODEGEN_CPU_ISA_UNMASKING_H
#define OPWELD_CODEGEN_CPU_ISA_UNMASKING_H

#include "codegen/cpu/isa/InstructionSet.h"

namespace opweld::codegen::cpu {

void unmaskAccesses(llvm::Function &function);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_ISA_UNMASKING_H
