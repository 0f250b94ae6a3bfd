// The C functions for memory and timing on the host or a GPU.

#include "runtime/AlignedBuffer.h"
#include "runtime/api/Boundary.h"
#include "runtime/api/Handles.h"
#include "runtime/cuda/Device.h"

#include <chrono>
#include <optional>

using namespace opweld;
using namespace opweld::api;

struct opweld_device {
  std::string name;
  /// Nothing for the host.
  std::optional<cuda::Device> gpu;
};

namespace {

/// More than any machine has, and small enough to round up.
constexpr size_t kMaxBytes = size_t{1} << 60;

/// On the host, all three kinds of copy are the same.
template <typename OnGpu>
opweld_status copyWith(const opweld_device *device, void *to, const void *from, size_t bytes,
                       OnGpu &&onGpu) {
  return guard([&]() -> Status {
    if (!device)
      return isNull("device");
    if (bytes == 0)
      return Success{};
    if (!to || !from)
      return isNull(to ? "from" : "to");
    if (device->gpu)
      return onGpu(*device->gpu);
    std::memmove(to, from, bytes);
    return Success{};
  });
}

template <typename Work>
Status timeOnGpu(const cuda::Driver &api, cuda::Stream stream, Work &&work, double &seconds) {
  auto destroy = [&](cuda::Event event) { api.eventDestroy(event); };
  std::unique_ptr<cuda::OpaqueEvent, decltype(destroy)> start(nullptr, destroy);
  std::unique_ptr<cuda::OpaqueEvent, decltype(destroy)> end(nullptr, destroy);
  for (auto *owner : {&start, &end}) {
    cuda::Event event = nullptr;
    if (Status status = api.check("cuEventCreate", api.eventCreate(&event, 0)); !status)
      return status;
    owner->reset(event);
  }
  Status status = api.check("cuEventRecord", api.eventRecord(start.get(), stream));
  if (status)
    status = work();
  if (status)
    status = api.check("cuEventRecord", api.eventRecord(end.get(), stream));
  if (status)
    status = api.check("cuEventSynchronize", api.eventSynchronize(end.get()));
  float milliseconds = 0;
  if (status)
    status = api.check("cuEventElapsedTime",
                       api.eventElapsedTime(&milliseconds, start.get(), end.get()));
  seconds = milliseconds / 1e3;
  return status;
}

} // namespace

int opweld_module_gpu(const opweld_module *module) {
  return module ? module->shared->module.gpu() : -1;
}

opweld_status opweld_device_open(opweld_target target, opweld_device **device) {
  return produce(device, [&]() -> Result<opweld_device> {
    if (Status status = checkEnum(target, OPWELD_CUDA_SIM, "target"); !status)
      return status.error();
    if (target == OPWELD_CPU)
      return opweld_device{"host"};
    Result<cuda::Device> gpu = cuda::Device::current(static_cast<TargetKind>(target));
    Result<std::string> name = gpu ? gpu->name() : gpu.error();
    if (!name)
      return name.error();
    return opweld_device{*name, *gpu};
  });
}

void opweld_device_free(opweld_device *device) { delete device; }

const char *opweld_device_name(const opweld_device *device) {
  return device ? device->name.c_str() : "";
}

opweld_status opweld_device_allocate(const opweld_device *device, size_t bytes, void **address) {
  return guard([&]() -> Status {
    if (!device || !address)
      return isNull(device ? "address" : "device");
    *address = nullptr;
    if (bytes <= kMaxBytes && device->gpu) {
      Result<cuda::DeviceBuffer> buffer = device->gpu->allocate(static_cast<int64_t>(bytes));
      if (!buffer)
        return buffer.error();
      *address = buffer->release();
      return Success{};
    }
    AlignedBuffer buffer;
    if (bytes > kMaxBytes || !buffer.reserve(static_cast<int64_t>(bytes)))
      return Error{"out of memory for " + std::to_string(bytes) + " bytes",
                   Error::Kind::OutOfMemory};
    *address = std::move(buffer).release();
    return Success{};
  });
}

void opweld_device_deallocate(const opweld_device *device, void *address) {
  if (!device || !address)
    return;
  guard([&]() -> Status {
    if (device->gpu)
      cuda::FreeOnDevice{*device->gpu}(static_cast<std::byte *>(address));
    else
      std::free(address);
    return Success{};
  });
}

opweld_status opweld_device_upload(const opweld_device *device, void *to, const void *from,
                                   size_t bytes) {
  return copyWith(device, to, from, bytes,
                  [&](const cuda::Device &gpu) { return gpu.upload(to, from, bytes); });
}

opweld_status opweld_device_download(const opweld_device *device, void *to, const void *from,
                                     size_t bytes) {
  return copyWith(device, to, from, bytes,
                  [&](const cuda::Device &gpu) { return gpu.download(to, from, bytes); });
}

opweld_status opweld_device_copy(const opweld_device *device, void *to, const void *from,
                                 size_t bytes, void *stream) {
  return copyWith(device, to, from, bytes, [&](const cuda::Device &gpu) {
    const cuda::Driver &api = gpu.driver();
    return gpu.within([&] {
      return api.check("cuMemcpyDtoDAsync",
                       api.memcpyDtoDAsync(cuda::addressOf(to), cuda::addressOf(from), bytes,
                                           static_cast<cuda::Stream>(stream)));
    });
  });
}

opweld_status opweld_device_synchronize(const opweld_device *device, void *stream) {
  return guard([&]() -> Status {
    if (!device)
      return isNull("device");
    return device->gpu ? device->gpu->synchronize(static_cast<cuda::Stream>(stream)) : Success{};
  });
}

opweld_status opweld_device_time(const opweld_device *device, void *stream,
                                 opweld_status (*work)(void *context), void *context,
                                 double *seconds) {
  auto run = [&]() -> Status {
    opweld_status status = work(context);
    return status == OPWELD_OK ? Status(Success{}) : lastError(status);
  };
  return guard([&]() -> Status {
    if (!device)
      return isNull("device");
    if (!work || !seconds)
      return isNull(work ? "seconds" : "work");
    if (device->gpu)
      return device->gpu->within([&] {
        return timeOnGpu(device->gpu->driver(), static_cast<cuda::Stream>(stream), run, *seconds);
      });
    auto start = std::chrono::steady_clock::now();
    Status status = run();
    *seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return status;
  });
}
