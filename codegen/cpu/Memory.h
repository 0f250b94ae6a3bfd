// Loads and stores of scalars and vectors in generated code.

#ifndef OPWELD_CODEGEN_CPU_MEMORY_H
#define OPWELD_CODEGEN_CPU_MEMORY_H

#include "codegen/common/Int.h"

namespace opweld::codegen::cpu {

/// The address of an element of type `element`. Only that type's alignment is assumed. A vector has
/// `gk::cpu::kLanes` lanes, and a null mask means all of them.
class Pointer {
public:
  Pointer(Builder &b, mlir::Value address, mlir::Type element)
      : b(&b), address(address), element(element) {}

  /// Further on by a number of elements.
  Pointer operator+(const Int &offset) const;
  Pointer as(mlir::Type other) const { return {*b, address, other}; }
  /// This where `condition` holds, else `other`.
  Pointer orElse(mlir::Value condition, const Pointer &other) const;
  int64_t elementBytes() const;
  /// The elements from here to the next address at which a vector is aligned.
  Int distanceToAlignment() const;

  mlir::Value load() const;
  /// Loads a pointer from an element of its width.
  mlir::Value loadAddress() const;
  mlir::Value loadVector(mlir::Value mask = {}) const;
  mlir::Value gather(mlir::Value offsets, mlir::Value mask) const;
  /// A scalar or a vector.
  void store(mlir::Value value, mlir::Value mask = {}) const;
  void scatter(mlir::Value offsets, mlir::Value value, mlir::Value mask) const;
  /// Stores a whole vector, past the cache if `enabled` > 0 and the address is aligned.
  void stream(mlir::Value value, const Int &enabled) const;
  /// The lines of one vector. It never faults.
  void prefetchVector() const;

private:
  int64_t vectorAlignment() const;
  mlir::Value lanePointers(mlir::Value offsets) const;

  Builder *b;
  mlir::Value address;
  mlir::Type element;
};

mlir::VectorType vectorOf(mlir::Type element);
/// `value` itself if it is a vector already.
mlir::Value splat(Builder &b, mlir::Value value);
/// 0, 1, 2, ...
mlir::Value laneNumbers(Builder &b, mlir::Type integer);
/// The mask of the lanes below `count`, which is at most their number.
mlir::Value firstLanes(Builder &b, const Int &count);
/// Moves a square of vectors, transposed. The strides are between the vectors, in elements.
void turnSquare(Builder &b, const Pointer &from, int64_t fromStride, const Pointer &to,
                int64_t toStride);
/// Makes streamed stores visible to other threads.
void emitStoreFence(Builder &b);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_MEMORY_H
