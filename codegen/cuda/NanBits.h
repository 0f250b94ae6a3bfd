// In PTX, `neg`, `abs` and `cvt` of a NaN give an unspecified NaN, where a CPU keeps its bits. LLVM
// takes the first two for bit operations, and even makes them of an integer `xor` or `and`.

#ifndef OPWELD_CODEGEN_CUDA_NANBITS_H
#define OPWELD_CODEGEN_CUDA_NANBITS_H

#include "llvm/IR/Function.h"

namespace opweld::codegen::cuda {

/// False if arithmetic has made the first operand of `instruction`, or is all that takes its
/// result.
bool mayPassGivenNan(const llvm::Instruction &instruction);

/// Spells such a `fneg`, `fabs` or `copysign` in integers, as the last step before PTX.
void changeSignsAsBits(llvm::Function &function);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_NANBITS_H
