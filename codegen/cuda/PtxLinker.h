// Joins modules of PTX that were compiled apart.

#ifndef OPWELD_CODEGEN_CUDA_PTXLINKER_H
#define OPWELD_CODEGEN_CUDA_PTXLINKER_H

#include "runtime/ModuleImage.h"

#include <span>

namespace opweld::codegen::cuda {

/// Makes one module of them in `program.code`. They are for one architecture, and have no name in
/// common but those that they declare `.extern`.
void link(std::span<const std::string> modules, Program &program);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_PTXLINKER_H
