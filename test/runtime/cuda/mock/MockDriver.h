// A `libcuda.so.1` that records its calls and runs no kernel. It is built against `cuda.h`.

#ifndef OPWELD_TEST_RUNTIME_CUDA_MOCK_MOCKDRIVER_H
#define OPWELD_TEST_RUNTIME_CUDA_MOCK_MOCKDRIVER_H

#include <cstdint>
#include <cuda.h>
#include <map>
#include <string>
#include <vector>

namespace opweld::test {

struct MockLaunch {
  std::string kernel;
  unsigned blocks = 0;
  unsigned threads = 0;
  unsigned sharedBytes = 0;
  CUstream stream = nullptr;
  CUcontext context = nullptr;
  /// The first four of its parameter.
  std::vector<uint64_t> words;
};

struct MockMemory {
  int device = 0;
  /// 0 for an address that the driver does not know.
  unsigned type = CU_MEMORYTYPE_DEVICE;
  bool isManaged = false;
};

struct MockDriver {
  /// The function that fails. At first it is `MOCK_CUDA_FAILS` from the environment.
  std::string failing;
  CUresult failure = CUDA_ERROR_NO_DEVICE;
  /// Device 0 is sm_80, and device 1 is sm_90. A context's address is that of its device's number.
  int primaryContext = 0;
  /// What the driver says of these addresses. It knows no others.
  std::map<CUdeviceptr, MockMemory> memory;
  /// The stream that is being captured, in the strictest mode. A call that this forbids fails, and
  /// spoils the capture.
  CUstream capturing = nullptr;
  bool isCaptureSpoiled = false;

  std::vector<std::string> calls;
  std::vector<MockLaunch> launches;
  std::string ptx;
  /// Modules, allocations and events.
  int liveObjects = 0;
};

MockDriver &mockDriver();

} // namespace opweld::test

#endif // OPWELD_TEST_RUNTIME_CUDA_MOCK_MOCKDRIVER_H
