// One launch of a module on any target, from host memory to host memory.

#ifndef OPWELD_COMPILER_API_HOSTRUN_H
#define OPWELD_COMPILER_API_HOSTRUN_H

#include "compiler/driver/Compiler.h"
#include "opweld/runtime.h"
#include "runtime/AlignedBuffer.h"
#include "runtime/ModuleImage.h"
#include "runtime/Result.h"

#include <span>
#include <vector>

namespace opweld::api {

/// What a launch wrote. The entries of all other tensors are null.
struct HostRun {
  std::shared_ptr<opweld_binding> binding;
  std::vector<void *> updatedInputs;
  std::vector<void *> outputs;
  std::vector<AlignedBuffer> memory;

  std::span<const int64_t> symbols() const;
};

/// Leaves `inputs` as they are.
Result<HostRun> runOnCopies(const opweld_module *module, std::span<const int64_t> symbols,
                            std::span<const void *const> inputs, int threads);

/// The same for another module, with the inputs' layouts of an earlier run.
Result<HostRun> runAlike(const ModuleImage &image, const Weights *weights, const HostRun &earlier,
                         std::span<const void *const> inputs, int threads);

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_HOSTRUN_H
