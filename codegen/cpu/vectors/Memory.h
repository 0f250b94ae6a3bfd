// Loads and stores of scalars and vectors in generated code.

#ifndef OPWELD_CODEGEN_CPU_VECTORS_MEMORY_H
#define OPWELD_CODEGEN_CPU_VECTORS_MEMORY_H

#include "codegen/common/Int.h"
#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/isa/InstructionSet.h"

namespace opweld::codegen::cpu {

/// Knows the instruction set, and how long the vectors are that are being emitted.
struct VectorBuilder : Builder {
  using Builder::Builder;
  mlir::VectorType vectorOf(mlir::Type element) const {
    return mlir::VectorType::get(lanes, element);
  }

  const InstructionSet *set = nullptr;
  int64_t lanes = kLanes;
  Prefetch prefetch = Prefetch::IntoSecondLevel;
};

/// The address of an element of type `element`. Only that type's alignment is assumed. A null mask
/// means all lanes.
class Pointer {
public:
  Pointer(VectorBuilder &b, mlir::Value address, mlir::Type element)
      : b(&b), address(address), element(element) {}

  /// Further on by a number of elements.
  Pointer operator+(const Int &offset) const;
  Pointer as(mlir::Type other) const { return {*b, address, other}; }
  /// This where `condition` holds, else `other`.
  Pointer orElse(mlir::Value condition, const Pointer &other) const;
  mlir::Type elementType() const { return element; }
  int64_t elementBytes() const;
  Int asInteger() const;
  /// The elements from here to the next address at which a vector is aligned.
  Int distanceToAlignment() const;

  mlir::Value load() const;
  /// Loads a pointer from an element of its width.
  mlir::Value loadAddress() const;
  mlir::Value loadVector(mlir::Value mask = {}) const;
  /// The first `count` 32-bit words of a vector of narrower elements, and then zeros.
  mlir::Value loadWords(const Int &count) const;
  mlir::Value gather(mlir::Value offsets, mlir::Value mask) const;
  /// A scalar or a vector.
  void store(mlir::Value value, mlir::Value mask = {}) const;
  void scatter(mlir::Value offsets, mlir::Value value, mlir::Value mask) const;
  /// Stores a whole vector, past the cache if `enabled` > 0 and the address is aligned.
  void stream(mlir::Value value, const Int &enabled) const;
  /// The lines of the next `count` elements. It never faults.
  void prefetch(const Int &count) const;
  void prefetchIfInsideLine() const;
  void prefetchVector() const { prefetch(b->lanes); }

private:
  int64_t vectorAlignment() const;
  mlir::Value lanePointers(mlir::Value offsets) const;

  VectorBuilder *b;
  mlir::Value address;
  mlir::Type element;
};

/// `value` itself if it is a vector already.
mlir::Value splat(VectorBuilder &b, mlir::Value value);
mlir::Value splat(VectorBuilder &b, const Int &number, mlir::Type integer);
/// 0, 1, 2, ...
mlir::Value laneNumbers(VectorBuilder &b, mlir::Type integer);
/// The mask of the lanes below `count`, which is at most their number.
mlir::Value firstLanes(VectorBuilder &b, const Int &count);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_VECTORS_MEMORY_H
