// The instruction sets that CPU code is compiled for.

#ifndef OPWELD_CODEGEN_CPU_ARCHITECTURE_H
#define OPWELD_CODEGEN_CPU_ARCHITECTURE_H

#include "runtime/Result.h"

#include <string>
#include <string_view>
#include <vector>

namespace opweld::codegen::cpu {

struct Architecture {
  /// "x86-64-v3" (AVX2) or "x86-64-v4" (AVX-512).
  std::string name;
  std::vector<std::string> features;
  /// The CPU that instructions are chosen and ordered for.
  std::string tuning;

  bool hasAvx512() const { return name == "x86-64-v4"; }
  /// Only "native" may have this feature, and only a module that rounds to bfloat16 then needs it.
  static constexpr const char *kBFloatFeature = "avx512bf16";
  /// Also takes "native": the best level that this machine runs, tuned for its CPU.
  static Result<Architecture> named(std::string_view name);
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_ARCHITECTURE_H
