#include "python/native/SimulatedLaunch.h"

#include <vector>

namespace opweld::python {
namespace {

/// The device's copies of host memory. After the first failure it does nothing more.
class Mirror {
public:
  Mirror() { status = opweld_device_open(OPWELD_CUDA_SIM, &device); }
  Mirror(const Mirror &) = delete;
  Mirror &operator=(const Mirror &) = delete;
  ~Mirror() {
    for (const Copy &copy : copies)
      opweld_device_deallocate(device, copy.address);
    opweld_device_free(device);
  }

  void *add(void *host, size_t bytes, opweld_role role) {
    if (status != OPWELD_OK || bytes == 0 || role == OPWELD_ALIAS || role == OPWELD_PLACEHOLDER)
      return nullptr;
    Copy &copy = copies.emplace_back(Copy{role == OPWELD_READ ? nullptr : host, nullptr, bytes});
    status = opweld_device_allocate(device, bytes, &copy.address);
    if (status == OPWELD_OK && role != OPWELD_WRITTEN)
      status = opweld_device_upload(device, copy.address, host, bytes);
    return copy.address;
  }

  opweld_status writeBack() {
    for (const Copy &copy : copies)
      if (status == OPWELD_OK && copy.target)
        status = opweld_device_download(device, copy.target, copy.address, copy.bytes);
    return status;
  }

  opweld_status status;

private:
  struct Copy {
    void *target;
    void *address;
    size_t bytes;
  };

  opweld_device *device = nullptr;
  std::vector<Copy> copies;
};

} // namespace

opweld_status launchSimulated(const opweld_binding *binding, void *const *inputs,
                              void *const *outputs, const opweld_launch_options *options) {
  Mirror mirror;
  auto addAll = [&](auto tensorAt, void *const *host) {
    std::vector<void *> addresses;
    while (const opweld_tensor_info *tensor = tensorAt(binding, addresses.size()))
      addresses.push_back(mirror.add(host[addresses.size()], tensor->bytes, tensor->role));
    return addresses;
  };
  std::vector<void *> deviceInputs = addAll(opweld_binding_input, inputs);
  std::vector<void *> deviceOutputs = addAll(opweld_binding_output, outputs);
  opweld_launch_options onDevice = *options;
  onDevice.workspace_bytes = opweld_binding_workspace_bytes(binding);
  onDevice.workspace = mirror.add(options->workspace, onDevice.workspace_bytes, OPWELD_WRITTEN);
  if (mirror.status == OPWELD_OK)
    mirror.status = opweld_launch(binding, deviceInputs.data(), deviceOutputs.data(), &onDevice);
  return mirror.writeBack();
}

} // namespace opweld::python
