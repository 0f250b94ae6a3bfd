// A CUDA context, and the memory in it.

#ifndef OPWELD_RUNTIME_CUDA_DEVICE_H
#define OPWELD_RUNTIME_CUDA_DEVICE_H

#include "runtime/ModuleImage.h"
#include "runtime/cuda/Driver.h"

#include <memory>

namespace opweld::cuda {

class Device;
struct FreeOnDevice;
/// The address is the device's, and cannot be read on the host.
using DeviceBuffer = std::unique_ptr<std::byte, FreeOnDevice>;

/// Does not own its context, and is cheap to copy.
class Device {
public:
  /// The calling thread's context, or else the primary context of the first device.
  static Result<Device> current(const Driver &driver);
  /// With NVIDIA's driver for `Cuda`, and the simulator for `CudaSim`.
  static Result<Device> current(TargetKind target);

  Device() = default;
  const Driver &driver() const { return *api; }
  Context context() const { return handle; }
  int number() const { return ordinal; }

  /// Runs `action` with the context current, and leaves the thread's contexts as they were.
  template <typename Action>
  Status within(Action &&action) const {
    if (Status status = api->check("cuCtxPushCurrent", api->ctxPushCurrent(handle)); !status)
      return status;
    Status result = action();
    Context popped = nullptr;
    Status status = api->check("cuCtxPopCurrent", api->ctxPopCurrent(&popped));
    return result ? status : result;
  }

  /// Such as 90 for 9.0.
  Result<int> computeCapability() const;
  Result<std::string> name() const;
  /// The number of the GPU that holds `address`. Memory that belongs to no one GPU, as managed and
  /// pinned memory do not, counts as this one's.
  int holderOf(const void *address) const;

  /// Uninitialised, on a 256-byte boundary. Null for 0 bytes.
  Result<DeviceBuffer> allocate(int64_t bytes) const;
  /// Both return when the bytes have arrived, and follow the work on the default stream.
  Status upload(void *to, const void *from, int64_t bytes) const;
  Status download(void *to, const void *from, int64_t bytes) const;
  /// Waits for the stream, and reports the faults of its kernels.
  Status synchronize(Stream stream = nullptr) const;

private:
  const Driver *api = nullptr;
  Context handle = nullptr;
  int ordinal = 0;
};

struct FreeOnDevice {
  Device device;
  void operator()(std::byte *pointer) const;
};

} // namespace opweld::cuda

#endif // OPWELD_RUNTIME_CUDA_DEVICE_H
