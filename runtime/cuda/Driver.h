// The part of the CUDA driver API that opweld uses, as a table that the simulator fills in too.

#ifndef OPWELD_RUNTIME_CUDA_DRIVER_H
#define OPWELD_RUNTIME_CUDA_DRIVER_H

#include "runtime/Result.h"

#include <cstddef>
#include <cstdint>
#include <span>

namespace opweld::cuda {

using Context = struct OpaqueContext *;
using CodeModule = struct OpaqueModule *;
using Kernel = struct OpaqueKernel *;
using Stream = struct OpaqueStream *;
using Event = struct OpaqueEvent *;
using Address = unsigned long long;

inline Address addressOf(const void *pointer) { return reinterpret_cast<uintptr_t>(pointer); }
inline std::byte *pointerTo(Address address) {
  return reinterpret_cast<std::byte *>(address); // NOLINT(performance-no-int-to-ptr)
}

/// `CUresult`. A driver returns many more values than these.
enum class Code : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  InvalidImage = 200,
  InvalidContext = 201,
  NotFound = 500,
  IllegalAddress = 700,
  MisalignedAddress = 716,
  LaunchFailed = 719,
};

constexpr int kComputeCapabilityMajor = 75;
constexpr int kComputeCapabilityMinor = 76;
constexpr int kMaxSharedBytesOptIn = 97;
/// The static shared memory of a kernel, and the dynamic that it may be launched with.
constexpr int kKernelSharedBytes = 1;
constexpr int kKernelMaxDynamicSharedBytes = 8;
constexpr int kNotCapturing = 0;
constexpr int kPointerMemoryType = 2;
constexpr int kPointerIsManaged = 8;
constexpr int kPointerDeviceOrdinal = 9;
constexpr unsigned kMemoryTypeDevice = 2;
constexpr int kJitErrorLog = 5;
constexpr int kJitErrorLogBytes = 6;

constexpr int64_t kMaxBlocks = 0x7fffffff;
/// The limit on dynamic shared memory is a multiple of this, to leave room for padding before it.
constexpr int kSharedGranule = 256;

/// FUNCTION(member, exported symbol, parameters...). Each returns a `Code`.
#define OPWELD_CUDA_FUNCTIONS(FUNCTION)                                                            \
  FUNCTION(init, cuInit, unsigned flags)                                                           \
  FUNCTION(getErrorName, cuGetErrorName, Code code, const char **name)                             \
  FUNCTION(deviceGet, cuDeviceGet, int *device, int ordinal)                                       \
  FUNCTION(deviceGetName, cuDeviceGetName, char *name, int bytes, int device)                      \
  FUNCTION(deviceGetAttribute, cuDeviceGetAttribute, int *value, int attribute, int device)        \
  FUNCTION(devicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, Context *context, int device)         \
  FUNCTION(ctxGetCurrent, cuCtxGetCurrent, Context *context)                                       \
  FUNCTION(ctxGetDevice, cuCtxGetDevice, int *device)                                              \
  FUNCTION(ctxPushCurrent, cuCtxPushCurrent_v2, Context context)                                   \
  FUNCTION(ctxPopCurrent, cuCtxPopCurrent_v2, Context *context)                                    \
  FUNCTION(moduleLoadDataEx, cuModuleLoadDataEx, CodeModule *loaded, const void *image,            \
           unsigned optionCount, int *options, void **values)                                      \
  FUNCTION(moduleUnload, cuModuleUnload, CodeModule loaded)                                        \
  FUNCTION(moduleGetFunction, cuModuleGetFunction, Kernel *kernel, CodeModule loaded,              \
           const char *name)                                                                       \
  FUNCTION(funcGetAttribute, cuFuncGetAttribute, int *value, int attribute, Kernel kernel)         \
  FUNCTION(funcSetAttribute, cuFuncSetAttribute, Kernel kernel, int attribute, int value)          \
  FUNCTION(memAlloc, cuMemAlloc_v2, Address *address, size_t bytes)                                \
  FUNCTION(memFree, cuMemFree_v2, Address address)                                                 \
  FUNCTION(memcpyHtoD, cuMemcpyHtoD_v2, Address to, const void *from, size_t bytes)                \
  FUNCTION(memcpyDtoH, cuMemcpyDtoH_v2, void *to, Address from, size_t bytes)                      \
  FUNCTION(memcpyDtoDAsync, cuMemcpyDtoDAsync_v2, Address to, Address from, size_t bytes,          \
           Stream stream)                                                                          \
  FUNCTION(launchKernel, cuLaunchKernel, Kernel kernel, unsigned gridX, unsigned gridY,            \
           unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,                      \
           unsigned sharedBytes, Stream stream, void **parameters, void **extra)                   \
  FUNCTION(streamIsCapturing, cuStreamIsCapturing, Stream stream, int *status)                     \
  FUNCTION(streamSynchronize, cuStreamSynchronize, Stream stream)                                  \
  FUNCTION(eventCreate, cuEventCreate, Event *event, unsigned flags)                               \
  FUNCTION(eventDestroy, cuEventDestroy_v2, Event event)                                           \
  FUNCTION(eventRecord, cuEventRecord, Event event, Stream stream)                                 \
  FUNCTION(eventSynchronize, cuEventSynchronize, Event event)                                      \
  FUNCTION(eventElapsedTime, cuEventElapsedTime, float *milliseconds, Event start, Event end)

/// Memory that one kernel may use.
struct Extent {
  Address begin = 0;
  uint64_t bytes = 0;
  bool isWritable = false;
};

struct Driver {
#define OPWELD_DECLARE(member, symbol, ...) Code (*member)(__VA_ARGS__) = nullptr;
  OPWELD_CUDA_FUNCTIONS(OPWELD_DECLARE)
#undef OPWELD_DECLARE

  /// `cuPointerGetAttributes`. Without it, as in the simulator, all memory is the one device's.
  Code (*pointerGetAttributes)(unsigned count, int *attributes, void **values,
                               Address address) = nullptr;

  /// Only the simulator has these two. The first announces the buffers of the thread's next
  /// launch, and the second says what lay behind the thread's last error.
  void (*declareBuffers)(std::span<const Extent> buffers) = nullptr;
  std::string (*takeDiagnosis)() = nullptr;

  /// The error reads "cuMemAlloc failed with CUDA_ERROR_OUT_OF_MEMORY".
  Status check(const char *function, Code code) const {
    return code == Code::Success ? Status(Success{}) : failure(function, code);
  }
  Error failure(const char *function, Code code) const;
};

/// Opens and initialises a driver library, which then stays loaded.
Result<Driver> openDriver(const char *library);

/// NVIDIA's driver, opened on the first call.
const Result<Driver> &systemDriver();

} // namespace opweld::cuda

#endif // OPWELD_RUNTIME_CUDA_DRIVER_H
