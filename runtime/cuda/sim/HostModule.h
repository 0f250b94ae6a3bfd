// A program for the simulator, in executable memory.

#ifndef OPWELD_RUNTIME_CUDA_SIM_HOSTMODULE_H
#define OPWELD_RUNTIME_CUDA_SIM_HOSTMODULE_H

#include "runtime/cpu/LoadedCode.h"
#include "runtime/cuda/sim/Grid.h"

#include <map>

namespace opweld::cuda::sim {

struct HostModule {
  /// The error completes the sentence "It ...".
  static Result<HostModule> load(const Program &program);

  LoadedCode code;
  std::map<std::string, LoadedKernel> kernels;
};

} // namespace opweld::cuda::sim

#endif // OPWELD_RUNTIME_CUDA_SIM_HOSTMODULE_H
