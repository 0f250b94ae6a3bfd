// A module's arguments in a GPU's memory.

#ifndef OPWELD_TOOLS_OPWELD_DEVICETENSORS_H
#define OPWELD_TOOLS_OPWELD_DEVICETENSORS_H

#include "runtime/Module.h"
#include "runtime/cuda/Device.h"
#include "tools/opweld/HostTensors.h"

namespace opweld::cli {

/// Each tensor has an allocation of its own, as a framework's would.
struct DeviceTensors {
  std::vector<cuda::DeviceBuffer> memory;
  std::vector<void *> inputs;
  /// Null for an output that is not written.
  std::vector<void *> outputs;
};

/// Copies the inputs, and leaves the outputs uninitialised.
Result<DeviceTensors> copyToDevice(const cuda::Device &device, const Signature &signature,
                                   const Binding &binding, const HostTensors &host);

/// Launches a GPU module on a copy of `host`, and brings back all that it wrote.
Status launchOnDevice(const Module &loaded, const Binding &binding, const HostTensors &host);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_DEVICETENSORS_H
