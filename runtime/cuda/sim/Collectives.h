// What the warp-wide instructions compute, as the PTX manual defines them.

#ifndef OPWELD_RUNTIME_CUDA_SIM_COLLECTIVES_H
#define OPWELD_RUNTIME_CUDA_SIM_COLLECTIVES_H

#include "runtime/cuda/sim/KernelAbi.h"

#include <span>

namespace opweld::cuda::sim {

/// A thread's part in the `Collective` that it waits at.
struct Request {
  uint32_t instruction = 0;
  uint32_t mask = 0;
  uint32_t value = 0;
  uint32_t lane = 0;
  uint32_t clamp = 0;
  uint32_t result = 0;

  Collective kind() const { return static_cast<Collective>(instruction & 0xff); }
};

/// Such as "a shuffle".
const char *describe(Collective kind);

/// Fills in the results of the lanes in `members`, which all wait at one instruction.
void exchange(std::span<Request> warp, uint32_t members);

} // namespace opweld::cuda::sim

#endif // OPWELD_RUNTIME_CUDA_SIM_COLLECTIVES_H
