// Runs a program's kernels on a CUDA device, real or simulated.

#ifndef OPWELD_RUNTIME_CUDA_CUDAEXECUTOR_H
#define OPWELD_RUNTIME_CUDA_CUDAEXECUTOR_H

#include "runtime/Executor.h"
#include "runtime/cuda/Device.h"

namespace opweld::cuda {

/// Loads the code and the constants into the device's context. A run only queues kernels on the
/// caller's stream. The error completes the sentence "Its code for ARCH ...".
Result<std::unique_ptr<Executor>> makeCudaExecutor(const Signature &signature,
                                                   const Program &program, const Device &device);

} // namespace opweld::cuda

#endif // OPWELD_RUNTIME_CUDA_CUDAEXECUTOR_H
