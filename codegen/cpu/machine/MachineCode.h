// From LLVM IR to bytes that the runtime can map and call.

#ifndef OPWELD_CODEGEN_CPU_MACHINE_MACHINECODE_H
#define OPWELD_CODEGEN_CPU_MACHINE_MACHINECODE_H

#include "codegen/cpu/machine/Architecture.h"
#include "runtime/ModuleImage.h"

#include <memory>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace opweld::codegen::cpu {

class MachineCode {
public:
  /// `Quick` spends the least time on choosing instructions and registers.
  enum class Effort : uint8_t { Quick, Full };
  explicit MachineCode(const Architecture &architecture, Effort effort = Effort::Full);
  ~MachineCode();

  /// Does what `prepare` and `objectFile` would do before they look at a module.
  void setUp();
  /// Ties `module` to the architecture.
  void adopt(llvm::Module &module) const;
  /// Adopts and optimises it.
  void prepare(llvm::Module &module) const;
  std::string assembly(llvm::Module &module) const;
  std::string objectFile(llvm::Module &module);

private:
  class FileWriter;

  const InstructionSet &set;
  std::string tuning;
  std::unique_ptr<llvm::TargetMachine> machine;
  /// Null unless it is set up and still unused.
  std::unique_ptr<FileWriter> objectWriter;
};

/// Appends an object file to `program.code`, and fills in the place of its `program.functions`.
Status link(const InstructionSet &set, std::string_view object, Program &program);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_MACHINE_MACHINECODE_H
