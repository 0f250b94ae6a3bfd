// All that CPU code generation knows about an instruction set. Code is written for vectors of
// `kLanes`, whatever the registers hold, so nothing here can change a result.

#ifndef OPWELD_CODEGEN_CPU_ISA_INSTRUCTIONSET_H
#define OPWELD_CODEGEN_CPU_ISA_INSTRUCTIONSET_H

#include "codegen/common/Builder.h"
#include "codegen/cpu/Tuning.h"

namespace llvm {
class Function;
} // namespace llvm

namespace opweld::codegen::cpu {

struct InstructionSet {
  /// For `--arch`.
  llvm::StringRef name;
  /// LLVM's names. The runtime checks the features before it loads the code.
  llvm::StringRef triple, baseCpu;
  llvm::ArrayRef<const char *> features;
  /// The kind of core that code is tuned for, unless "native" finds one.
  llvm::StringRef typicalCpu = "generic";
  /// What `math.toBFloat` needs besides. Only "native" uses it, where the machine has it.
  const char *bfloatFeature = nullptr;

  int64_t registers = 0, registerBytes = 0;
  /// Whether there are masked loads and stores at all, and whether one of any element type costs
  /// about as much as a whole one.
  bool hasMasks = true, hasCheapMasks = false;
  /// Whether arithmetic can read an operand from memory. Otherwise each takes a register.
  bool hasMemoryOperands = true;
  /// Whether instructions stay in the order that they were emitted in. For Arm, LLVM's schedulers
  /// would move loads ahead until a product's sums are spilled.
  bool keepsOrder = false;
  /// `cpu` is LLVM's name for a kind of core.
  CoreTuning (*tuningFor)(llvm::StringRef cpu) = nullptr;

  NativeMath math;
  /// Lane k of the result is lane `sources[k]` of `words`. All are one register of i32, but
  /// `words` may have only 4 lanes where a register has 8.
  mlir::Value (*permuteWords)(Builder &b, mlir::Value words, mlir::Value sources) = nullptr;
  /// Makes streamed stores visible to other threads. Null where no store is streamed.
  void (*fenceStores)(Builder &b) = nullptr;
  /// Rewrites the forms of optimised IR for which LLVM would select wrong or slow instructions.
  void (*applyPeepholes)(llvm::Function &function) = nullptr;
  /// Fills in an ELF relocation. `place` and `target` count from the start of `code`, which will
  /// lie on a multiple of `kCodeAlignment`. False if it is of another type.
  bool (*relocate)(uint64_t type, uint8_t *code, int64_t place, int64_t target) = nullptr;
};

/// The smallest page of any machine.
constexpr int64_t kCodeAlignment = 4096;

extern const InstructionSet kAvx512, kAvx2, kNeon;

/// Of each family of CPUs, the best first.
inline constexpr std::array kInstructionSets{&kAvx512, &kAvx2, &kNeon};

/// For the hooks.
mlir::Value callIntrinsic(Builder &b, llvm::StringRef name, mlir::Type result,
                          mlir::ValueRange operands);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_ISA_INSTRUCTIONSET_H
