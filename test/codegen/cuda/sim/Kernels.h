// Runs hand-written NVPTX IR in the simulator, as a module with one input and one output.

#ifndef OPWELD_TEST_CODEGEN_CUDA_SIM_KERNELS_H
#define OPWELD_TEST_CODEGEN_CUDA_SIM_KERNELS_H

#include "compiler/explain/count/Counts.h"
#include "runtime/ModuleImage.h"
#include "runtime/Result.h"

#include <string>
#include <vector>

namespace opweld::test {

struct GpuKernel {
  /// May use the int32 buffers %x and %y, the i32 values %t (thread), %b (block) and %i (their
  /// index in the grid), the shared array @tile of 64 int32, and %xi and %yi, which point to
  /// element %i. `BARRIER` stands for the block's barrier.
  std::string body;
  std::string globals;
  uint32_t threads = 64;
  int64_t blocks = 1;
  /// Of x and of y. Element i of x is i.
  int64_t elements = 64;
  int64_t dynamicSharedBytes = 0;
};

/// Returns y.
Result<std::vector<int32_t>> simulate(const GpuKernel &kernel);

/// Here x holds random positions in itself.
StepCounts countsOf(const GpuKernel &kernel);

} // namespace opweld::test

#endif // OPWELD_TEST_CODEGEN_CUDA_SIM_KERNELS_H
