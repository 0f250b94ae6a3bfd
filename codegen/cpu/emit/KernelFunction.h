// A function of type `CpuKernel` while it is filled: its arguments, sizes and scratch memory.

#ifndef OPWELD_CODEGEN_CPU_EMIT_KERNELFUNCTION_H
#define OPWELD_CODEGEN_CPU_EMIT_KERNELFUNCTION_H

#include "codegen/cpu/vectors/Memory.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace opweld::codegen::cpu {

/// What a kernel's code depends on besides its body and schedule.
struct CodeOptions {
  /// Stores go past the cache where this is above 0.
  gk::Size streams;
  /// For each store, whether the kernel loads the same line, which is then in cache anyway.
  llvm::SmallVector<bool> isInPlace;
  /// Whether the launch is large enough to pay for long vectors.
  bool isLarge = false;
  bool prefetches = false;
  const InstructionSet *set = nullptr;
  bool convertsBFloat = false;
  CoreTuning core;
};

class KernelFunction {
public:
  KernelFunction(mlir::LLVM::LLVMFuncOp function, const CodeOptions &options);

  /// The tasks of this call.
  Range taskRange();
  /// Where a task is `unit` iterations of one of `lines` loops of `length`, runs `body` once for
  /// the call's tasks in each. It gets the line and their iterations. Returns the task count.
  gk::Size forTaskRuns(const gk::Size &lines, const gk::Size &length, int64_t unit,
                       llvm::function_ref<void(Int, Range)> body);
  Pointer buffer(unsigned number, mlir::Type element);
  /// An address at which one element can always be read.
  Pointer readable(mlir::Type element);

  /// A run-time size is a parameter, however it derives from the symbols. The runtime evaluates it
  /// once for each binding, and LLVM spends no time on its formula.
  Int size(const gk::Size &size);
  const gk::Shape &parameters() const { return sizes; }

  /// Reserves scratch memory for `count` elements.
  Pointer scratch(const gk::Size &count, mlir::Type element);
  /// The scratch memory that `emit` reserves is free again afterwards.
  void withOwnScratch(llvm::function_ref<void()> emit);
  gk::Size scratchBytes() const { return max(scratchPeak, scratchUsed); }

  /// Ends the function.
  void finish();

  VectorBuilder b;
  bool hasStreamed = false;

private:
  mlir::Block *entry;
  /// What does not depend on any loop is emitted before this op.
  mlir::Operation *endOfPrologue = nullptr;
  llvm::DenseMap<unsigned, mlir::Value> buffers;
  gk::Shape sizes;
  llvm::SmallVector<Int> sizeValues;
  gk::Size scratchUsed, scratchPeak;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_EMIT_KERNELFUNCTION_H
