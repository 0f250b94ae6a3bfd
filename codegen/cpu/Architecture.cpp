#include "codegen/cpu/Architecture.h"

#include "runtime/cpu/Features.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/TargetParser/Host.h"

namespace opweld::codegen::cpu {

Result<Architecture> Architecture::named(std::string_view name) {
  Architecture avx2{"x86-64-v3",
                    {"sse4.2", "popcnt", "avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt"},
                    "generic"};
  Architecture avx512{"x86-64-v4", avx2.features, "generic"};
  llvm::append_values(avx512.features, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl");
  for (Architecture *level : {&avx512, &avx2}) {
    if (name == level->name)
      return *level;
    if (name == "native" && llvm::all_of(level->features, hostHasCpuFeature)) {
      level->tuning = llvm::sys::getHostCPUName();
      if (level->hasAvx512() && hostHasCpuFeature(kBFloatFeature))
        level->features.emplace_back(kBFloatFeature);
      return *level;
    }
  }
  if (name == "native")
    return Error{"this CPU lacks AVX2 or FMA, which the cpu target needs"};
  return Error{"unknown architecture '" + std::string(name) +
               "'; the cpu target has native, x86-64-v3 and x86-64-v4"};
}

} // namespace opweld::codegen::cpu
