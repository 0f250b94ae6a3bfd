// Which blocks of a grid belong to which kernel.

#ifndef OPWELD_CODEGEN_CUDA_GRIDPART_H
#define OPWELD_CODEGEN_CUDA_GRIDPART_H

#include "ir/Size.h"

namespace opweld::codegen::cuda {

/// The consecutive blocks of one step of one kernel.
struct GridPart {
  /// The kernel's position in the graph.
  size_t kernel = 0;
  /// Such as "kernel3_split_combine". Kernels that share their code share this name.
  std::string step;
  gk::Shape sizes;
  gk::Size blocks;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_GRIDPART_H
