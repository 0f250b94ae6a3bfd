// The GPU generations that PTX is written for.

#ifndef OPWELD_CODEGEN_CUDA_ARCHITECTURE_H
#define OPWELD_CODEGEN_CUDA_ARCHITECTURE_H

#include "runtime/Result.h"

#include <string>
#include <string_view>

namespace opweld::codegen::cuda {

struct Architecture {
  /// Such as 80 for sm_80.
  int capability = 0;
  /// The oldest PTX version that knows it, such as 70 for 7.0, so that old drivers load the code.
  int ptxVersion = 0;

  std::string name() const { return "sm_" + std::to_string(capability); }
  static Result<Architecture> named(std::string_view name);
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_ARCHITECTURE_H
