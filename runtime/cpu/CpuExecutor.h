// Runs a program's kernels on the host's threads.

#ifndef OPWELD_RUNTIME_CPU_CPUEXECUTOR_H
#define OPWELD_RUNTIME_CPU_CPUEXECUTOR_H

#include "runtime/Executor.h"

#include <memory>

namespace opweld {

/// The error completes the sentence "Its code for ARCH ...".
Result<std::unique_ptr<Executor>> makeCpuExecutor(const Signature &signature,
                                                  const Program &program);

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_CPUEXECUTOR_H
