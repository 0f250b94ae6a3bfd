#include "tools/opweld/DeviceTensors.h"

namespace opweld::cli {
namespace {

int64_t writtenBytes(const TensorInfo &tensor) {
  return tensor.role == OPWELD_WRITTEN || tensor.role == OPWELD_UPDATED ? tensor.bytes : 0;
}

Status copyToHost(const Device &device, const Binding &binding, const DeviceTensors &tensors,
                  const HostTensors &host) {
  Status status = device.synchronize();
  for (size_t i = 0; i < tensors.inputs.size() && status; ++i)
    status = device.download(host.inputs[i], tensors.inputs[i], writtenBytes(binding.inputs()[i]));
  for (size_t i = 0; i < tensors.outputs.size() && status; ++i)
    status =
        device.download(host.outputs[i], tensors.outputs[i], writtenBytes(binding.outputs()[i]));
  return status;
}

} // namespace

Result<DeviceTensors> copyToDevice(const Device &device, const Binding &binding,
                                   const HostTensors &host) {
  DeviceTensors tensors;
  auto allocate = [&](std::vector<void *> &addresses, int64_t bytes) -> Status {
    Result<Device::Buffer> buffer = device.allocate(bytes);
    if (!buffer)
      return buffer.error();
    addresses.push_back(tensors.memory.emplace_back(std::move(*buffer)).get());
    return Success{};
  };
  Status status = Success{};
  for (size_t i = 0; i < binding.inputs().size() && status; ++i) {
    status = allocate(tensors.inputs, binding.inputs()[i].bytes);
    if (status)
      status = device.upload(tensors.inputs[i], host.inputs[i], binding.inputs()[i].bytes);
  }
  for (size_t i = 0; i < binding.outputs().size() && status; ++i)
    status = allocate(tensors.outputs, writtenBytes(binding.outputs()[i]));
  if (!status)
    return status.error();
  return tensors;
}

Status launchOnDevice(opweld_target target, const Binding &binding, const HostTensors &host) {
  Result<Device> device = Device::open(target);
  if (!device)
    return device.error();
  Result<DeviceTensors> tensors = copyToDevice(*device, binding, host);
  if (!tensors)
    return tensors.error();
  Result<Device::Buffer> workspace = device->allocate(binding.workspaceBytes());
  if (!workspace)
    return workspace.error();
  Status status =
      binding.launch(tensors->inputs, tensors->outputs,
                     {.workspace = workspace->get(), .workspaceBytes = binding.workspaceBytes()});
  return status ? copyToHost(*device, binding, *tensors, host) : status;
}

} // namespace opweld::cli
