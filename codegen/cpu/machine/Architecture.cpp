#include "codegen/cpu/machine/Architecture.h"

#include "codegen/cpu/isa/InstructionSet.h"
#include "runtime/cpu/Features.h"

#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace opweld::codegen::cpu {

Result<Architecture> Architecture::named(std::string_view name) {
  std::string names;
  for (const InstructionSet *set : kInstructionSets) {
    Architecture found{
        set, set->name.str(), {set->features.begin(), set->features.end()}, set->typicalCpu.str()};
    if (name == found.name)
      return found;
    if (name == "native" && llvm::all_of(found.features, hostHasCpuFeature)) {
      found.tuning = llvm::sys::getHostCPUName();
      found.convertsBFloat = set->bfloatFeature && hostHasCpuFeature(set->bfloatFeature);
      if (found.convertsBFloat)
        found.features.emplace_back(set->bfloatFeature);
      return found;
    }
    names.insert(0, (names.empty() ? " and " : ", ") + found.name);
  }
  if (name == "native")
    return Error{"this CPU has neither AVX2 and FMA nor NEON, which the cpu target needs"};
  return Error{"unknown architecture '" + std::string(name) + "'; the cpu target has native" +
               names};
}

Architecture Architecture::baselineOfHost() {
  llvm::Triple::ArchType family = llvm::Triple(llvm::sys::getProcessTriple()).getArch();
  auto isOfHost = [&](const InstructionSet *set) {
    return llvm::Triple(set->triple).getArch() == family;
  };
  return *named((*llvm::find_if(llvm::reverse(kInstructionSets), isOfHost))->name);
}

} // namespace opweld::codegen::cpu
