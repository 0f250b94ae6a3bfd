// Compiles GPU kernels for the host, to run in the simulator.

#ifndef OPWELD_CODEGEN_CUDA_SIM_RETARGET_H
#define OPWELD_CODEGEN_CUDA_SIM_RETARGET_H

#include "runtime/ModuleImage.h"
#include "runtime/Result.h"

namespace llvm {
class Module;
} // namespace llvm

namespace opweld::codegen::sim {

/// Code for counting also tells an `Observer` how far each thread is, and which loads steer it.
enum class Purpose : uint8_t { Running, Counting };

/// Rewrites NVPTX `module` in place, and fills in `program`'s code, its CPU features and the place
/// of each of its functions. What the simulator cannot model is refused by name.
Status compileForHost(llvm::Module &module, Program &program, Purpose purpose = Purpose::Running);

} // namespace opweld::codegen::sim

#endif // OPWELD_CODEGEN_CUDA_SIM_RETARGET_H
