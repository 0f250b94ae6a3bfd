// A CUDA driver whose one device is the host, with the limits of an H100.

#ifndef OPWELD_RUNTIME_CUDA_SIM_SIMULATEDDRIVER_H
#define OPWELD_RUNTIME_CUDA_SIM_SIMULATEDDRIVER_H

#include "runtime/cuda/Driver.h"

namespace opweld::cuda::sim {

/// Its module image is a `Program` for `CudaSim`. All work is done by the time that a call returns.
/// `OPWELD_SIM_SEED` chooses another order for the blocks, warps and lanes.
const Driver &simulatedDriver();

} // namespace opweld::cuda::sim

#endif // OPWELD_RUNTIME_CUDA_SIM_SIMULATEDDRIVER_H
