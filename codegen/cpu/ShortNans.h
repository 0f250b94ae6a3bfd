// An x86 instruction that gives NaN copies an operand's payload, or else uses an empty one. So
// arithmetic on bfloat16 inputs only ever holds NaNs whose lower 16 bits are 0, which are *short*.

#ifndef OPWELD_CODEGEN_CPU_SHORTNANS_H
#define OPWELD_CODEGEN_CPU_SHORTNANS_H

#include "ir/kernel/Body.h"

#include "llvm/ADT/BitVector.h"

namespace opweld::codegen::cpu {

/// The nodes whose value, if it is NaN, is known to be a short one.
llvm::BitVector findShortNans(const gk::Body &body);

/// Whether that holds for `node` even before it is rounded to its type.
bool keepsNansShort(const gk::Body &body, const gk::Node &node, const llvm::BitVector &isShort);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_SHORTNANS_H
