// The memory of a workload, which is mostly never touched and so costs next to nothing.

#ifndef OPWELD_COMPILER_EXPLAIN_COUNT_TENSORS_H
#define OPWELD_COMPILER_EXPLAIN_COUNT_TENSORS_H

#include "compiler/explain/count/Workload.h"
#include "runtime/cuda/Driver.h"

#include <functional>

namespace opweld::count {

/// Copies all of one of the caller's inputs.
using ReadInput = std::function<Status(size_t input, std::span<std::byte> into)>;

/// Everything reads as 0 until it is filled or written.
class Tensors {
public:
  /// Without `readInput`, the inputs are random.
  static Result<Tensors> reserve(const Workload &workload, ReadInput readInput);

  /// From `buffer` to the end of its tensor, or of the workspace or the constants.
  cuda::Extent extentOf(const BufferRef &buffer) const;
  /// The start of the tensor that holds `address`, or of the workspace or the constants.
  uint64_t regionOf(uint64_t address) const { return regions[numberOf(address)].extent.begin; }

  bool mayBeWritten(uint64_t address) const { return regions[numberOf(address)].extent.isWritable; }
  bool isFilled(uint64_t address) const { return regions[numberOf(address)].isFilled; }
  /// Gives the argument that holds `address` its values.
  Status fill(uint64_t address);
  /// Whether the host has room for all of it.
  bool fitsHost() const;

private:
  struct Region {
    cuda::Extent extent;
    bool isFilled = false;
  };
  struct Unmap {
    size_t bytes;
    void operator()(std::byte *start) const;
  };

  size_t numberOf(uint64_t address) const;

  const Workload *workload = nullptr;
  ReadInput readInput;
  std::unique_ptr<std::byte, Unmap> memory;
  /// The arguments, the outputs, the workspace and the constants, at ascending addresses.
  std::vector<Region> regions;
};

} // namespace opweld::count

#endif // OPWELD_COMPILER_EXPLAIN_COUNT_TENSORS_H
