// Gathers by indices of 8 or 16 bits, as from a table.
//
// LLVM would widen the indices to a vector of addresses, and take each out of that. Here they leave
// their register 64 bits at a time, which makes a lookup three times as fast.

#ifndef OPWELD_CODEGEN_CPU_ISA_X86LOOKUPS_H
#define OPWELD_CODEGEN_CPU_ISA_X86LOOKUPS_H

#include "codegen/cpu/isa/InstructionSet.h"

namespace opweld::codegen::cpu {

void scalariseLookups(llvm::Function &function);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_ISA_X86LOOKUPS_H
