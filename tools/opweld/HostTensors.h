// The memory for a module's arguments, laid out as its signature declares.

#ifndef OPWELD_TOOLS_OPWELD_HOSTTENSORS_H
#define OPWELD_TOOLS_OPWELD_HOSTTENSORS_H

#include "runtime/AlignedBuffer.h"
#include "runtime/Binding.h"

namespace opweld::cli {

struct HostTensors {
  AlignedBuffer memory;
  std::vector<void *> inputs;
  /// Null for an alias.
  std::vector<void *> outputs;
};

/// Zeroed, so every page has been touched. Refuses more than the machine's memory.
Result<AlignedBuffer> allocateZeroed(int64_t bytes);

Result<HostTensors> allocateTensors(const Signature &signature, const Binding &binding);

/// Gives values to the symbols that are strides and not sizes, such that each input is packed
/// without overlap. `symbols` must hold the sizes.
void choosePackedStrides(const Signature &signature, std::span<int64_t> symbols);

/// Copies a tensor from one layout to another. Strides are in elements.
void copyStrided(DataType type, std::span<const int64_t> shape, const void *from,
                 std::span<const int64_t> fromStrides, void *to,
                 std::span<const int64_t> toStrides);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_HOSTTENSORS_H
