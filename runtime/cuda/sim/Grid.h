// One launch of a kernel in the simulator.

#ifndef OPWELD_RUNTIME_CUDA_SIM_GRID_H
#define OPWELD_RUNTIME_CUDA_SIM_GRID_H

#include "runtime/cuda/Driver.h"
#include "runtime/cuda/sim/KernelAbi.h"

#include <functional>
#include <optional>
#include <vector>

namespace opweld::cuda::sim {

/// Fills memory that nothing has written. It is NaN in every float type, and −1 in integers.
constexpr uint8_t kPoison = 0xff;

/// The most that a block can have.
constexpr int kSharedBytesOfDevice = 227 << 10;

struct LoadedKernel {
  HostKernel entry = nullptr;
  KernelFacts facts;
  std::vector<SharedArray> sharedArrays;
  /// What it has opted in to.
  uint32_t maxDynamicSharedBytes = 0;
};

int staticSharedBytes(const LoadedKernel &kernel);

/// Follows the blocks of a grid as they run.
class Observer {
public:
  virtual ~Observer() = default;

  virtual Progress &progressOf(uint32_t thread) = 0;
  /// Precedes each allowed access, whose space is `Shared` if it goes there. False ends the grid.
  virtual bool access(uint32_t thread, uint64_t address, Access access) = 0;
  /// The lanes of a warp have each run on to their next collective, or to their end.
  virtual void endRound(uint32_t warp) = 0;
  virtual void passBarrier() = 0;
};

struct Grid {
  const LoadedKernel &kernel;
  uint32_t blocks = 0;
  uint32_t threads = 0;
  uint32_t dynamicSharedBytes = 0;
  const void *arguments = nullptr;
  /// In the order of the kernel's arguments.
  std::span<const Extent> buffers;
  /// Decides the order of blocks, warps and lanes.
  uint64_t seed = 0;
  /// If given, only the blocks that it names run, until it names none.
  std::function<std::optional<uint32_t>()> nextBlock;
  Observer *observer = nullptr;
};

struct Fault {
  /// The nearest of the errors that a GPU reports.
  Code code = Code::LaunchFailed;
  std::string message;
};

/// Runs on the calling thread, up to the first fault.
std::optional<Fault> runGrid(const Grid &grid);

} // namespace opweld::cuda::sim

#endif // OPWELD_RUNTIME_CUDA_SIM_GRID_H
