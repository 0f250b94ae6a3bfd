#include "tools/opweld/DeviceTensors.h"

namespace opweld::cli {
namespace {

int64_t writtenBytes(const Signature &signature, const Binding &binding, size_t output) {
  bool isWritten = signature.outputs[output].kind == OutputSpec::Kind::Written;
  return isWritten ? binding.outputs[output].bytes : 0;
}

Status copyToHost(const cuda::Device &device, const Signature &signature, const Binding &binding,
                  const DeviceTensors &tensors, const HostTensors &host) {
  Status status = device.synchronize();
  for (size_t i = 0; i < tensors.inputs.size() && status; ++i)
    if (signature.inputs[i].updated)
      status = device.download(host.inputs[i], tensors.inputs[i], binding.inputs[i].bytes);
  for (size_t i = 0; i < tensors.outputs.size() && status; ++i)
    status =
        device.download(host.outputs[i], tensors.outputs[i], writtenBytes(signature, binding, i));
  return status;
}

} // namespace

Result<DeviceTensors> copyToDevice(const cuda::Device &device, const Signature &signature,
                                   const Binding &binding, const HostTensors &host) {
  DeviceTensors tensors;
  auto allocate = [&](std::vector<void *> &addresses, int64_t bytes) -> Status {
    Result<cuda::DeviceBuffer> buffer = device.allocate(bytes);
    if (!buffer)
      return buffer.error();
    addresses.push_back(tensors.memory.emplace_back(std::move(*buffer)).get());
    return Success{};
  };
  Status status = Success{};
  for (size_t i = 0; i < binding.inputs.size() && status; ++i) {
    status = allocate(tensors.inputs, binding.inputs[i].bytes);
    if (status)
      status = device.upload(tensors.inputs[i], host.inputs[i], binding.inputs[i].bytes);
  }
  for (size_t i = 0; i < binding.outputs.size() && status; ++i)
    status = allocate(tensors.outputs, writtenBytes(signature, binding, i));
  if (!status)
    return status.error();
  return tensors;
}

Status launchOnDevice(const Module &loaded, const Binding &binding, const HostTensors &host) {
  Result<cuda::Device> device = cuda::Device::current(loaded.program().target);
  if (!device)
    return device.error();
  Result<DeviceTensors> tensors = copyToDevice(*device, loaded.signature(), binding, host);
  if (!tensors)
    return tensors.error();
  Result<cuda::DeviceBuffer> workspace = device->allocate(binding.workspaceBytes);
  if (!workspace)
    return workspace.error();
  Status status = loaded.launch(binding, {tensors->inputs, tensors->outputs,
                                          std::span(workspace->get(), binding.workspaceBytes)});
  return status ? copyToHost(*device, loaded.signature(), binding, *tensors, host) : status;
}

} // namespace opweld::cli
