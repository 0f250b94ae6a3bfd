// The memory for a module's arguments, laid out as its signature declares.

#ifndef OPWELD_TOOLS_OPWELD_HOSTTENSORS_H
#define OPWELD_TOOLS_OPWELD_HOSTTENSORS_H

#include "opweld/opweld.hpp"

namespace opweld::cli {

struct HostTensors {
  Device::Buffer memory;
  std::vector<void *> inputs;
  /// Null for an alias.
  std::vector<void *> outputs;
};

/// Zeroed, so every page has been touched. Refuses more than the machine's memory.
Result<Device::Buffer> allocateZeroed(int64_t bytes);

Result<HostTensors> allocateTensors(const Binding &binding);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_HOSTTENSORS_H
