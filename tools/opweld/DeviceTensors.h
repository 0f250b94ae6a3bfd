// A module's arguments in a GPU's memory.

#ifndef OPWELD_TOOLS_OPWELD_DEVICETENSORS_H
#define OPWELD_TOOLS_OPWELD_DEVICETENSORS_H

#include "tools/opweld/HostTensors.h"

namespace opweld::cli {

/// Each tensor has an allocation of its own, as a framework's would.
struct DeviceTensors {
  std::vector<Device::Buffer> memory;
  std::vector<void *> inputs;
  /// Null for an output that is not written.
  std::vector<void *> outputs;
};

/// Copies the inputs, and leaves the outputs uninitialised.
Result<DeviceTensors> copyToDevice(const Device &device, const Binding &binding,
                                   const HostTensors &host);

/// Launches a GPU module on a copy of `host`, and brings back all that it wrote.
Status launchOnDevice(opweld_target target, const Binding &binding, const HostTensors &host);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_DEVICETENSORS_H
