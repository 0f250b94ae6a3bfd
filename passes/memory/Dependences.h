// Which kernels must wait for which.

#ifndef OPWELD_PASSES_MEMORY_DEPENDENCES_H
#define OPWELD_PASSES_MEMORY_DEPENDENCES_H

#include "ir/Graph.h"

namespace opweld {

/// A kernel waits for the producers of its inputs, and, if it stores over a tensor, for the other
/// readers of that tensor. One that stores into an argument also waits for each *early* check: one
/// that does not depend on an update of an argument.
class Dependences {
public:
  explicit Dependences(mlir::func::FuncOp graph);

  /// Makes `writer` wait for all that must come before it stores over `tensor`.
  void addUpdate(gk::KernelOp writer, mlir::Value tensor);
  /// Whether one of those waits for `writer`, however indirectly.
  bool isReadAfter(gk::KernelOp writer, mlir::Value tensor) const;

  llvm::ArrayRef<gk::KernelOp> readersOf(mlir::Value tensor) const;
  llvm::ArrayRef<gk::KernelOp> successorsOf(gk::KernelOp kernel) const;

private:
  void findEarlyChecks(mlir::func::FuncOp graph);
  llvm::ArrayRef<gk::KernelOp> checksBefore(mlir::Value tensor) const;

  llvm::SmallVector<gk::KernelOp> earlyChecks;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<gk::KernelOp, 2>> readers;
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<gk::KernelOp, 2>> successors;
};

} // namespace opweld

#endif // OPWELD_PASSES_MEMORY_DEPENDENCES_H
