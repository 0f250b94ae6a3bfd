// LLVM's code generator for a CPU, without the passes that do nothing for kernels.

#ifndef OPWELD_CODEGEN_CPU_MACHINE_LEANPASSMANAGER_H
#define OPWELD_CODEGEN_CPU_MACHINE_LEANPASSMANAGER_H

#include "llvm/IR/LegacyPassManager.h"

namespace opweld::codegen::cpu {

struct InstructionSet;

/// Drops those passes as they are added, and with them the analyses that only they need.
class LeanPassManager : public llvm::legacy::PassManager {
public:
  explicit LeanPassManager(const InstructionSet &set) : set(set) {}

  void add(llvm::Pass *pass) override;

private:
  const InstructionSet &set;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_MACHINE_LEANPASSMANAGER_H
