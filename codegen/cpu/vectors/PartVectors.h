// Loads and stores of a vector's first lanes. Without masks for elements of 8 and 16 bits, LLVM
// would branch on each lane, and take half as long again to compile a kernel.

#ifndef OPWELD_CODEGEN_CPU_VECTORS_PARTVECTORS_H
#define OPWELD_CODEGEN_CPU_VECTORS_PARTVECTORS_H

#include "codegen/cpu/vectors/Memory.h"

namespace opweld::codegen::cpu {

/// `count` is at least 1, and the other lanes are 0.
mlir::Value loadFirstLanes(VectorBuilder &b, const Pointer &from, const Int &count);
void storeFirstLanes(VectorBuilder &b, const Pointer &to, mlir::Value vector, const Int &count);

/// The same by one plain store for each bit that is set in `count`.
void storeInPieces(VectorBuilder &b, const Pointer &to, mlir::Value vector, const Int &count);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_VECTORS_PARTVECTORS_H
