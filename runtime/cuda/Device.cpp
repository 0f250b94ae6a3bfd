#include "runtime/cuda/Device.h"

#include "runtime/cuda/sim/SimulatedDriver.h"

#include <array>

namespace opweld::cuda {

Result<Device> Device::current(const Driver &driver) {
  Device device;
  device.api = &driver;
  Status status = driver.check("cuCtxGetCurrent", driver.ctxGetCurrent(&device.handle));
  if (status && device.handle)
    status = driver.check("cuCtxGetDevice", driver.ctxGetDevice(&device.ordinal));
  else if (status)
    status = driver.check("cuDeviceGet", driver.deviceGet(&device.ordinal, 0));
  // Like the CUDA runtime, this keeps the primary context until the process ends.
  if (status && !device.handle)
    status = driver.check("cuDevicePrimaryCtxRetain",
                          driver.devicePrimaryCtxRetain(&device.handle, device.ordinal));
  if (!status)
    return status.error();
  return device;
}

Result<Device> Device::current(TargetKind target) {
  if (target == TargetKind::CudaSim)
    return current(sim::simulatedDriver());
  const Result<Driver> &driver = systemDriver();
  if (!driver)
    return driver.error();
  return current(*driver);
}

Result<int> Device::computeCapability() const {
  int capability = 0;
  for (int attribute : {kComputeCapabilityMajor, kComputeCapabilityMinor}) {
    int digit = 0;
    if (Code code = api->deviceGetAttribute(&digit, attribute, ordinal); code != Code::Success)
      return api->failure("cuDeviceGetAttribute", code);
    capability = capability * 10 + digit;
  }
  return capability;
}

Result<std::string> Device::name() const {
  std::array<char, 256> text{};
  if (Code code = api->deviceGetName(text.data(), text.size() - 1, ordinal); code != Code::Success)
    return api->failure("cuDeviceGetName", code);
  return std::string(text.data());
}

int Device::holderOf(const void *address) const {
  unsigned type = 0;
  unsigned isManaged = 0;
  int holder = ordinal;
  std::array attributes{kPointerMemoryType, kPointerIsManaged, kPointerDeviceOrdinal};
  std::array<void *, 3> values{&type, &isManaged, &holder};
  bool isKnown = api->pointerGetAttributes &&
                 api->pointerGetAttributes(attributes.size(), attributes.data(), values.data(),
                                           addressOf(address)) == Code::Success;
  return isKnown && type == kMemoryTypeDevice && isManaged == 0 ? holder : ordinal;
}

Result<DeviceBuffer> Device::allocate(int64_t bytes) const {
  if (bytes == 0)
    return DeviceBuffer();
  Address address = 0;
  Status status = within([&] { return api->check("cuMemAlloc", api->memAlloc(&address, bytes)); });
  DeviceBuffer buffer(pointerTo(address), {*this});
  if (!status)
    return Error{"allocating " + std::to_string(bytes) +
                     " bytes on the device: " + status.error().message,
                 status.error().kind};
  return buffer;
}

Status Device::upload(void *to, const void *from, int64_t bytes) const {
  if (bytes == 0)
    return Success{};
  Status status = within(
      [&] { return api->check("cuMemcpyHtoD", api->memcpyHtoD(addressOf(to), from, bytes)); });
  // A copy from pageable memory may return as soon as the bytes are staged.
  return status ? synchronize() : status;
}

Status Device::download(void *to, const void *from, int64_t bytes) const {
  if (bytes == 0)
    return Success{};
  return within(
      [&] { return api->check("cuMemcpyDtoH", api->memcpyDtoH(to, addressOf(from), bytes)); });
}

Status Device::synchronize(Stream stream) const {
  return within([&] { return api->check("cuStreamSynchronize", api->streamSynchronize(stream)); });
}

void FreeOnDevice::operator()(std::byte *pointer) const {
  // This fails only once the context is lost, and its memory with it.
  const Driver &api = device.driver();
  (void)device.within([&] { return api.check("cuMemFree", api.memFree(addressOf(pointer))); });
}

} // namespace opweld::cuda
