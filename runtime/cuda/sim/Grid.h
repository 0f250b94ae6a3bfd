// One launch of a kernel in the simulator.

#ifndef OPWELD_RUNTIME_CUDA_SIM_GRID_H
#define OPWELD_RUNTIME_CUDA_SIM_GRID_H

#include "runtime/cuda/Driver.h"
#include "runtime/cuda/sim/KernelAbi.h"

#include <optional>
#include <vector>

namespace opweld::cuda::sim {

/// Fills memory that nothing has written. It is NaN in every float type, and −1 in integers.
constexpr uint8_t kPoison = 0xff;

struct LoadedKernel {
  HostKernel entry = nullptr;
  KernelFacts facts;
  std::vector<SharedArray> sharedArrays;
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
