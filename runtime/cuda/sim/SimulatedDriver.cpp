#include "runtime/cuda/sim/SimulatedDriver.h"

#include "runtime/cuda/sim/HostModule.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <pthread.h>
#include <unistd.h>

namespace opweld::cuda::sim {
namespace {

constexpr uint32_t kMaxBlockThreads = 1024;
/// A kernel has to opt in to more.
constexpr uint64_t kMaxSharedBytes = 48 << 10;
constexpr uint64_t kAllocationAlignment = 256;

using Clock = std::chrono::steady_clock;

/// What a driver keeps for each host thread.
struct Caller {
  std::vector<Context> contexts;
  std::vector<Extent> buffers;
  std::string diagnosis;
};

Caller &caller() {
  thread_local Caller state;
  return state;
}

Code fail(Code code, std::string diagnosis) {
  caller().diagnosis = std::move(diagnosis);
  return code;
}

Code requireContext() {
  return caller().contexts.empty() ? fail(Code::InvalidContext, "no context is current")
                                   : Code::Success;
}

/// The device's memory is the host's, so an address is a pointer.
class Memory {
public:
  static Memory &instance() {
    // Never destroyed, since a buffer in a static variable may outlive it.
    static auto *memory = new Memory;
    return *memory;
  }

  Code allocate(Address *address, size_t bytes) {
    std::lock_guard lock(mutex);
    auto capacity = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    if (bytes == 0 || bytes > capacity - used)
      return bytes == 0 ? Code::InvalidValue : Code::OutOfMemory;
    // The gap keeps an access just past one buffer from landing in the next.
    void *start = std::aligned_alloc(kAllocationAlignment,
                                     (bytes / kAllocationAlignment + 17) * kAllocationAlignment);
    if (!start)
      return Code::OutOfMemory;
    *address = reinterpret_cast<uintptr_t>(std::memset(start, kPoison, bytes));
    used += sizes[*address] = bytes;
    return Code::Success;
  }

  Code release(Address address) {
    std::lock_guard lock(mutex);
    auto allocation = sizes.extract(address);
    if (!allocation)
      return Code::InvalidValue;
    used -= allocation.mapped();
    std::free(pointerTo(address));
    return Code::Success;
  }

  bool holds(Address address, uint64_t bytes) {
    std::lock_guard lock(mutex);
    auto after = sizes.upper_bound(address);
    if (bytes == 0 || after == sizes.begin())
      return bytes == 0;
    auto [start, size] = *std::prev(after);
    return address - start < size && bytes <= size - (address - start);
  }

private:
  Memory() {
    auto unlock = [] { instance().mutex.unlock(); };
    pthread_atfork([] { instance().mutex.lock(); }, unlock, unlock);
  }

  std::mutex mutex;
  std::map<Address, uint64_t> sizes;
  uint64_t used = 0;
};

Code copy(void *to, const void *from, size_t bytes, std::initializer_list<Address> onDevice) {
  for (Address address : onDevice)
    if (!Memory::instance().holds(address, bytes))
      return fail(Code::InvalidValue, "the copy leaves the device's allocations");
  Code code = requireContext();
  if (code == Code::Success)
    std::memmove(to, from, bytes);
  return code;
}

Code loadModule(CodeModule *loaded, const void *image, unsigned /*optionCount*/, int * /*options*/,
                void ** /*values*/) {
  if (Code code = requireContext(); code != Code::Success)
    return code;
  Result<HostModule> host = HostModule::load(*static_cast<const Program *>(image));
  if (!host)
    return fail(Code::InvalidImage, "it " + host.error().message);
  *loaded = reinterpret_cast<CodeModule>(new HostModule(std::move(*host)));
  return Code::Success;
}

Code findKernel(Kernel *kernel, CodeModule loaded, const char *name) {
  auto &kernels = reinterpret_cast<HostModule *>(loaded)->kernels;
  auto found = kernels.find(name);
  if (found == kernels.end())
    return Code::NotFound;
  *kernel = reinterpret_cast<Kernel>(&found->second);
  return Code::Success;
}

Code requireRange(const char *what, uint64_t found, uint64_t least, uint64_t most) {
  if (found >= least && found <= most)
    return Code::Success;
  return fail(Code::InvalidValue, "found " + std::to_string(found) + " " + what + ", expected " +
                                      std::to_string(least) + " to " + std::to_string(most));
}

Code getKernelAttribute(int *value, int attribute, Kernel kernel) {
  *value = staticSharedBytes(*reinterpret_cast<LoadedKernel *>(kernel));
  return attribute == kKernelSharedBytes ? Code::Success : Code::InvalidValue;
}

Code setKernelAttribute(Kernel kernel, int attribute, int value) {
  auto &loaded = *reinterpret_cast<LoadedKernel *>(kernel);
  if (attribute != kKernelMaxDynamicSharedBytes ||
      value > kSharedBytesOfDevice - staticSharedBytes(loaded))
    return Code::InvalidValue;
  loaded.maxDynamicSharedBytes = value;
  return Code::Success;
}

Code checkLaunch(const Grid &grid) {
  const KernelFacts &facts = grid.kernel.facts;
  uint64_t sharedBytes = staticSharedBytes(grid.kernel);
  if (grid.dynamicSharedBytes > grid.kernel.maxDynamicSharedBytes)
    sharedBytes += grid.dynamicSharedBytes;
  for (Code code : {requireContext(), requireRange("blocks", grid.blocks, 1, kMaxBlocks),
                    requireRange("threads in a block", grid.threads, facts.minThreads,
                                 std::min(facts.maxThreads, kMaxBlockThreads)),
                    requireRange("bytes of shared memory", sharedBytes, 0, kMaxSharedBytes)})
    if (code != Code::Success)
      return code;
  for (size_t i = 0; i < grid.buffers.size(); ++i)
    if (!Memory::instance().holds(grid.buffers[i].begin, grid.buffers[i].bytes))
      return fail(Code::IllegalAddress, "buffer " + std::to_string(i) + " (" +
                                            std::to_string(grid.buffers[i].bytes) +
                                            " bytes) is not within an allocation on the device");
  return Code::Success;
}

Code launchKernel(Kernel kernel, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                  unsigned blockY, unsigned blockZ, unsigned sharedBytes, Stream /*stream*/,
                  void **parameters, void **extra) {
  std::vector<Extent> buffers = std::exchange(caller().buffers, {});
  if (gridY != 1 || gridZ != 1 || blockY != 1 || blockZ != 1 || !parameters || extra)
    return fail(Code::InvalidValue, "the simulator takes one axis and one parameter");
  const LoadedKernel &loaded = *reinterpret_cast<const LoadedKernel *>(kernel);
  alignas(kAllocationAlignment) std::array<uint64_t, kMaxGpuArguments> words;
  std::memcpy(words.data(), parameters[0], loaded.facts.argumentBytes);
  const char *seed = std::getenv("OPWELD_SIM_SEED");
  Grid grid{loaded,
            gridX,
            blockX,
            sharedBytes,
            words.data(),
            buffers,
            seed ? std::strtoull(seed, nullptr, 10) : 0};
  if (Code code = checkLaunch(grid); code != Code::Success)
    return code;
  std::optional<Fault> fault = runGrid(grid);
  return fault ? fail(fault->code, fault->message) : Code::Success;
}

const char *nameOf(Code code) {
  switch (code) {
  case Code::Success:
    return "CUDA_SUCCESS";
  case Code::InvalidValue:
    return "CUDA_ERROR_INVALID_VALUE";
  case Code::OutOfMemory:
    return "CUDA_ERROR_OUT_OF_MEMORY";
  case Code::InvalidImage:
    return "CUDA_ERROR_INVALID_IMAGE";
  case Code::InvalidContext:
    return "CUDA_ERROR_INVALID_CONTEXT";
  case Code::NotFound:
    return "CUDA_ERROR_NOT_FOUND";
  case Code::IllegalAddress:
    return "CUDA_ERROR_ILLEGAL_ADDRESS";
  case Code::MisalignedAddress:
    return "CUDA_ERROR_MISALIGNED_ADDRESS";
  case Code::LaunchFailed:
    return "CUDA_ERROR_LAUNCH_FAILED";
  }
  return nullptr;
}

template <typename T>
Code answer(T *result, std::type_identity_t<T> value) {
  *result = value;
  return Code::Success;
}

void addDevice(Driver &driver) {
  driver.init = [](unsigned) { return Code::Success; };
  driver.getErrorName = [](Code code, const char **name) { return answer(name, nameOf(code)); };
  driver.takeDiagnosis = [] { return std::exchange(caller().diagnosis, {}); };
  driver.deviceGet = [](int *device, int) { return answer(device, 0); };
  driver.deviceGetName = [](char *name, int bytes, int) {
    std::strncpy(name, "the simulator", bytes);
    return Code::Success;
  };
  driver.deviceGetAttribute = [](int *value, int attribute, int) {
    if (attribute == kMaxSharedBytesOptIn)
      return answer(value, kSharedBytesOfDevice);
    if (attribute != kComputeCapabilityMajor && attribute != kComputeCapabilityMinor)
      return Code::InvalidValue;
    return answer(value, attribute == kComputeCapabilityMajor ? 9 : 0);
  };
}

void addContexts(Driver &driver) {
  driver.devicePrimaryCtxRetain = [](Context *context, int) {
    return answer(context, reinterpret_cast<Context>(&Memory::instance()));
  };
  driver.ctxGetCurrent = [](Context *context) {
    return answer(context, caller().contexts.empty() ? nullptr : caller().contexts.back());
  };
  driver.ctxGetDevice = [](int *device) {
    *device = 0;
    return requireContext();
  };
  driver.ctxPushCurrent = [](Context context) {
    caller().contexts.push_back(context);
    return Code::Success;
  };
  driver.ctxPopCurrent = [](Context *context) {
    if (caller().contexts.empty())
      return requireContext();
    *context = caller().contexts.back();
    caller().contexts.pop_back();
    return Code::Success;
  };
}

void addMemory(Driver &driver) {
  driver.memAlloc = [](Address *address, size_t bytes) {
    Code code = requireContext();
    return code == Code::Success ? Memory::instance().allocate(address, bytes) : code;
  };
  driver.memFree = [](Address address) { return Memory::instance().release(address); };
  driver.memcpyHtoD = [](Address to, const void *from, size_t bytes) {
    return copy(pointerTo(to), from, bytes, {to});
  };
  driver.memcpyDtoH = [](void *to, Address from, size_t bytes) {
    return copy(to, pointerTo(from), bytes, {from});
  };
  driver.memcpyDtoDAsync = [](Address to, Address from, size_t bytes, Stream) {
    return copy(pointerTo(to), pointerTo(from), bytes, {to, from});
  };
}

void addKernels(Driver &driver) {
  driver.moduleLoadDataEx = loadModule;
  driver.moduleUnload = [](CodeModule loaded) {
    delete reinterpret_cast<HostModule *>(loaded);
    return Code::Success;
  };
  driver.moduleGetFunction = findKernel;
  driver.funcGetAttribute = getKernelAttribute;
  driver.funcSetAttribute = setKernelAttribute;
  driver.declareBuffers = [](std::span<const Extent> buffers) {
    caller().buffers.assign(buffers.begin(), buffers.end());
  };
  driver.launchKernel = launchKernel;
  driver.streamIsCapturing = [](Stream, int *status) { return answer(status, kNotCapturing); };
  driver.streamSynchronize = [](Stream) { return requireContext(); };
}

Clock::time_point *timeOf(Event event) { return reinterpret_cast<Clock::time_point *>(event); }

void addEvents(Driver &driver) {
  driver.eventCreate = [](Event *event, unsigned) {
    return answer(event, reinterpret_cast<Event>(new Clock::time_point));
  };
  driver.eventDestroy = [](Event event) {
    delete timeOf(event);
    return Code::Success;
  };
  driver.eventRecord = [](Event event, Stream) { return answer(timeOf(event), Clock::now()); };
  driver.eventSynchronize = [](Event) { return Code::Success; };
  driver.eventElapsedTime = [](float *milliseconds, Event start, Event end) {
    std::chrono::duration<float, std::milli> elapsed = *timeOf(end) - *timeOf(start);
    return answer(milliseconds, elapsed.count());
  };
}

} // namespace

const Driver &simulatedDriver() {
  static const Driver driver = [] {
    Driver table;
    for (auto add : {addDevice, addContexts, addMemory, addKernels, addEvents})
      add(table);
    return table;
  }();
  return driver;
}

/// The child of a `fork` would wait for ever for a first use that was under way in another thread.
[[gnu::constructor]] static void setUpAtLoading() {
  Memory::instance();
  simulatedDriver();
}

} // namespace opweld::cuda::sim
