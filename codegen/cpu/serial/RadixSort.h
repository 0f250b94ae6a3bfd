// A stable sort of one row in scratch memory, in time linear in its length.

#ifndef OPWELD_CODEGEN_CPU_SERIAL_RADIXSORT_H
#define OPWELD_CODEGEN_CPU_SERIAL_RADIXSORT_H

#include "codegen/cpu/emit/KernelFunction.h"

namespace opweld::codegen::cpu {

/// It distributes the keys by each of their bytes, from the lowest up, back and forth between the
/// two halves of its arrays.
class RadixSort {
public:
  /// Reserves room for `capacity` keys, each of which fits a signed integer of `keyBytes`.
  RadixSort(KernelFunction &function, const gk::Size &capacity, int64_t keyBytes);

  /// Sorts the i64 keys that `keyAt` gives for the positions below `count`, which is at least 1.
  /// Returns where their positions then lie, with that of the largest first.
  Pointer run(const Int &count, llvm::function_ref<mlir::Value(Int)> keyAt) const;

private:
  /// The address of the bucket for byte `digit` of the key in `slot`.
  Pointer bucketOf(const Int &slot, const Int &digit) const;
  /// Returns the old content of `counter`.
  Int advance(const Pointer &counter, const Int &step) const;
  void countDigits(const Range &slots, const Int &digit) const;
  void distribute(const Range &slots, const Int &digit, const Int &destination) const;

  VectorBuilder &b;
  Pointer keys, positions, buckets;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_SERIAL_RADIXSORT_H
