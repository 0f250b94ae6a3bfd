#include "test/runtime/cuda/mock/MockDriver.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>

using opweld::test::mockDriver;

opweld::test::MockDriver &opweld::test::mockDriver() {
  const char *failing = std::getenv("MOCK_CUDA_FAILS");
  static MockDriver driver{failing ? failing : ""};
  return driver;
}

namespace {

std::vector<CUcontext> &contexts() {
  thread_local std::vector<CUcontext> stack;
  return stack;
}

/// A module. Its kernel handles point into the list.
using Names = std::list<std::string>;

/// They allocate, free, wait, or use the legacy stream.
constexpr auto kForbiddenInCapture = std::to_array<std::string_view>(
    {"cuModuleLoadDataEx", "cuModuleUnload", "cuModuleGetFunction", "cuMemAlloc", "cuMemFree",
     "cuMemcpyHtoD", "cuMemcpyDtoH", "cuStreamSynchronize", "cuEventSynchronize"});

CUresult spoilCapture(CUresult error) {
  mockDriver().isCaptureSpoiled = true;
  return error;
}

template <typename Effect>
CUresult anywhere(const char *function, Effect effect) {
  mockDriver().calls.emplace_back(function);
  if (mockDriver().failing == function)
    return mockDriver().failure;
  if (mockDriver().capturing && std::ranges::count(kForbiddenInCapture, function) != 0)
    return spoilCapture(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  effect();
  return CUDA_SUCCESS;
}

template <typename Effect>
CUresult inContext(const char *function, Effect effect, int objectsMade = 0) {
  if (contexts().empty())
    return CUDA_ERROR_INVALID_CONTEXT;
  CUresult result = anywhere(function, effect);
  mockDriver().liveObjects += result == CUDA_SUCCESS ? objectsMade : 0;
  return result;
}

void *pointerTo(CUdeviceptr address) {
  return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = nullptr;
#define OPWELD_NAME(code) *name = error == (code) ? #code : *name
  OPWELD_NAME(CUDA_ERROR_NO_DEVICE);
  OPWELD_NAME(CUDA_ERROR_INVALID_CONTEXT);
  OPWELD_NAME(CUDA_ERROR_INVALID_PTX);
  OPWELD_NAME(CUDA_ERROR_UNKNOWN);
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuInit(unsigned /*flags*/) {
  return anywhere("cuInit", [] {});
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return anywhere("cuDeviceGet", [&] { *device = ordinal; });
}

CUresult cuDeviceGetName(char *name, int bytes, CUdevice /*device*/) {
  return anywhere("cuDeviceGetName", [&] { std::snprintf(name, bytes, "Mock GPU"); });
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  return anywhere("cuDeviceGetAttribute", [&] {
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 8 + device : 0;
    if (attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
      *value = 99 << 10;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice /*device*/) {
  return anywhere("cuDevicePrimaryCtxRetain",
                  [&] { *context = reinterpret_cast<CUcontext>(&mockDriver().primaryContext); });
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  return anywhere("cuCtxGetCurrent",
                  [&] { *context = contexts().empty() ? nullptr : contexts().back(); });
}

CUresult cuCtxGetDevice(CUdevice *device) {
  return inContext("cuCtxGetDevice",
                   [&] { *device = *reinterpret_cast<int *>(contexts().back()); });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return anywhere("cuCtxPushCurrent", [&] { contexts().push_back(context); });
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  return inContext("cuCtxPopCurrent", [&] {
    *context = contexts().back();
    contexts().pop_back();
  });
}

CUresult cuModuleLoadDataEx(CUmodule *loaded, const void *image, unsigned optionCount,
                            CUjit_option *options, void **values) {
  mockDriver().ptx = static_cast<const char *>(image);
  if (mockDriver().ptx.find(".version") != std::string::npos)
    return inContext(
        "cuModuleLoadDataEx", [&] { *loaded = reinterpret_cast<CUmodule>(new Names); }, 1);
  char *log = nullptr;
  size_t logBytes = 0;
  for (unsigned i = 0; i < optionCount; ++i)
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
      log = static_cast<char *>(values[i]);
    else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
      logBytes = reinterpret_cast<uintptr_t>(values[i]);
  std::snprintf(log, logBytes, "line 1: no .version directive");
  return CUDA_ERROR_INVALID_PTX;
}

CUresult cuModuleUnload(CUmodule loaded) {
  return inContext("cuModuleUnload", [&] { delete reinterpret_cast<Names *>(loaded); }, -1);
}

CUresult cuModuleGetFunction(CUfunction *kernel, CUmodule loaded, const char *name) {
  return inContext("cuModuleGetFunction", [&] {
    *kernel = reinterpret_cast<CUfunction>(&reinterpret_cast<Names *>(loaded)->emplace_back(name));
  });
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction /*kernel*/) {
  return inContext("cuFuncGetAttribute",
                   [&] { *value = attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? 1000 : 0; });
}

CUresult cuFuncSetAttribute(CUfunction /*kernel*/, CUfunction_attribute attribute, int /*value*/) {
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    return CUDA_ERROR_INVALID_VALUE;
  return inContext("cuFuncSetAttribute", [] {});
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  if (bytes == 0)
    return CUDA_ERROR_INVALID_VALUE;
  void *start = nullptr;
  CUresult result = inContext(
      "cuMemAlloc", [&] { start = std::aligned_alloc(256, (bytes + 255) / 256 * 256); }, 1);
  *address = reinterpret_cast<uintptr_t>(start);
  return result;
}

CUresult cuMemFree(CUdeviceptr address) {
  return inContext("cuMemFree", [&] { std::free(pointerTo(address)); }, -1);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address) {
  auto found = mockDriver().memory.find(address);
  auto memory = found != mockDriver().memory.end() ? found->second : opweld::test::MockMemory{0, 0};
  for (unsigned i = 0; i < count; ++i)
    if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
      *static_cast<int *>(values[i]) = memory.device;
    else if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
      *static_cast<unsigned *>(values[i]) = memory.type;
    else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
      *static_cast<bool *>(values[i]) = memory.isManaged;
    else
      return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  return inContext("cuMemcpyHtoD", [&] { std::memcpy(pointerTo(to), from, bytes); });
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  return inContext("cuMemcpyDtoH", [&] { std::memcpy(to, pointerTo(from), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream /*stream*/) {
  return inContext("cuMemcpyDtoDAsync",
                   [&] { std::memcpy(pointerTo(to), pointerTo(from), bytes); });
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned gridX, unsigned gridY, unsigned gridZ,
                        unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                        CUstream stream, void **parameters, void **extra) {
  if (gridY != 1 || gridZ != 1 || blockY != 1 || blockZ != 1 || extra)
    return CUDA_ERROR_INVALID_VALUE;
  if (mockDriver().capturing && !stream)
    return spoilCapture(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  const auto *words = static_cast<const uint64_t *>(parameters[0]);
  return inContext("cuLaunchKernel", [&] {
    mockDriver().launches.push_back({*reinterpret_cast<std::string *>(kernel),
                                     gridX,
                                     blockX,
                                     sharedBytes,
                                     stream,
                                     contexts().back(),
                                     {words, words + 4}});
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  if (mockDriver().capturing && !stream)
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  return inContext("cuStreamIsCapturing", [&] {
    *status = stream && stream == mockDriver().capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                         : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}

CUresult cuStreamSynchronize(CUstream /*stream*/) {
  return inContext("cuStreamSynchronize", [] {});
}

// The device's clock advances by a millisecond with each call.

CUresult cuEventCreate(CUevent *event, unsigned /*flags*/) {
  return inContext("cuEventCreate", [&] { *event = reinterpret_cast<CUevent>(new size_t); }, 1);
}

CUresult cuEventDestroy(CUevent event) {
  return inContext("cuEventDestroy", [&] { delete reinterpret_cast<size_t *>(event); }, -1);
}

CUresult cuEventRecord(CUevent event, CUstream /*stream*/) {
  return inContext("cuEventRecord",
                   [&] { *reinterpret_cast<size_t *>(event) = mockDriver().calls.size(); });
}

CUresult cuEventSynchronize(CUevent /*event*/) {
  return inContext("cuEventSynchronize", [] {});
}

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  size_t calls = *reinterpret_cast<size_t *>(end) - *reinterpret_cast<size_t *>(start) - 1;
  return inContext("cuEventElapsedTime", [&] { *milliseconds = static_cast<float>(calls); });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
