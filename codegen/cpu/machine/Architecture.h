// What CPU code is compiled for: an instruction set, and a kind of core.

#ifndef OPWELD_CODEGEN_CPU_MACHINE_ARCHITECTURE_H
#define OPWELD_CODEGEN_CPU_MACHINE_ARCHITECTURE_H

#include "runtime/Result.h"

#include <string>
#include <string_view>
#include <vector>

namespace opweld::codegen::cpu {

struct InstructionSet;

struct Architecture {
  const InstructionSet *set = nullptr;
  /// Such as "x86-64-v3".
  std::string name;
  std::vector<std::string> features;
  /// The CPU that instructions are chosen and ordered for.
  std::string tuning;
  /// Whether the features include the set's optional one for bfloat16.
  bool convertsBFloat = false;

  /// Also takes "native": the best level that this machine runs, tuned for its CPU.
  static Result<Architecture> named(std::string_view name);
  /// The lowest level of this machine's family of CPUs.
  static Architecture baselineOfHost();
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_MACHINE_ARCHITECTURE_H
