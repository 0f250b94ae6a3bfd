// Accesses whose lanes lie at fixed distances from each other, and so need no gather.
//
//   x[::2], or the real parts of complex numbers     0, 2, 4, 6, …
//   x[::-1]                                          0, −1, −2, −3, …
//   each element twice                               0, 0, 1, 1, …
//   columns 0 and 1 of x[n, 5]                       0, 1, 5, 6, …
//
// A load reads whole registers, *windows*, and shuffles them. No window reaches beyond the lowest
// and the highest lane, so none leaves the tensor. A store writes its own elements and no others.

#ifndef OPWELD_CODEGEN_CPU_VECTORS_LANEPATTERN_H
#define OPWELD_CODEGEN_CPU_VECTORS_LANEPATTERN_H

#include "codegen/cpu/vectors/Memory.h"
#include "ir/kernel/Access.h"

namespace opweld::codegen::cpu {

class LanePattern {
public:
  /// For vectors of `lanes` iterations of a loop that counts through `axes`.
  static std::optional<LanePattern> of(const gk::Body &body, const gk::Index &index,
                                       llvm::ArrayRef<gk::Axis> axes, int64_t lanes);

  /// The pattern holds for vectors that start at a multiple of this.
  int64_t period() const { return multiple; }
  /// From lane 0, in elements.
  llvm::ArrayRef<int64_t> offsets() const { return distances; }
  /// Roughly, for elements of 32 bits.
  double instructions() const;

  /// `first` is the element of lane 0. Only the first `count` lanes are read, and of those only
  /// where `guard` holds, if there is one. Null if a gather does as well.
  mlir::Value load(VectorBuilder &b, const Pointer &first, const Int &count,
                   mlir::Value guard) const;
  /// False, and nothing is stored, if a scatter does as well.
  bool store(VectorBuilder &b, const Pointer &first, const Int &count, mlir::Value vector) const;

private:
  llvm::SmallVector<int64_t, kLanes> distances;
  int64_t multiple = 1;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_VECTORS_LANEPATTERN_H
