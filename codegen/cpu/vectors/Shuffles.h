// Moves between the lanes of vectors.

#ifndef OPWELD_CODEGEN_CPU_VECTORS_SHUFFLES_H
#define OPWELD_CODEGEN_CPU_VECTORS_SHUFFLES_H

#include "codegen/cpu/vectors/Memory.h"

namespace opweld::codegen::cpu {

int64_t lanesOf(mlir::Value vector);
/// With 16-bit floats as integers. Shuffles of halves would go through floats, or lane by lane.
inline Pointer forShuffling(Builder &b, const Pointer &pointer) {
  return pointer.elementBytes() == 2 ? pointer.as(b.getI16Type()) : pointer;
}
/// Lane k of the result is lane `source(k)` of `x` followed by `y`.
mlir::Value shuffle(Builder &b, mlir::Value x, mlir::Value y, int64_t lanes,
                    llvm::function_ref<int64_t(int64_t)> source);
/// The same for any number of vectors of one length, which the result has too.
mlir::Value pickLanes(Builder &b, mlir::ValueRange vectors,
                      llvm::function_ref<int64_t(int64_t)> source);
mlir::Value someLanes(Builder &b, mlir::Value vector, int64_t first, int64_t count);
/// Of a power of two of equal vectors.
mlir::Value concatenate(Builder &b, mlir::ValueRange parts);
/// The 32-bit lanes of one register.
inline int64_t registerLanes(const VectorBuilder &b) { return b.set->registerBytes / 4; }
/// In a register of 8, a permutation is much cheaper if it stays within each half.
inline int64_t cheapTableLanes(const VectorBuilder &b) {
  return registerLanes(b) == 8 ? 4 : registerLanes(b);
}
/// Lane k of the result is lane `sources[k]` of `vector`. `sources` is a register of i32, and
/// `vector` has as many lanes or `cheapTableLanes`.
mlir::Value permute(VectorBuilder &b, mlir::Value vector, mlir::Value sources);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_VECTORS_SHUFFLES_H
