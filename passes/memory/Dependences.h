// Which kernels must wait for which.

#ifndef OPWELD_PASSES_MEMORY_DEPENDENCES_H
#define OPWELD_PASSES_MEMORY_DEPENDENCES_H

#include "ir/Graph.h"

namespace opweld {

/// A kernel waits for the producers of its inputs, and, if it stores into an argument, for the
/// other readers of that argument.
class Dependences {
public:
  explicit Dependences(mlir::func::FuncOp graph);

  /// Makes `writer` wait for the other readers of `argument`.
  void addUpdate(gk::KernelOp writer, mlir::Value argument);
  /// Whether some other reader of `argument` waits for `writer`, however indirectly.
  bool isReadAfter(gk::KernelOp writer, mlir::Value argument) const;

  llvm::ArrayRef<gk::KernelOp> readersOf(mlir::Value tensor) const;
  llvm::ArrayRef<gk::KernelOp> successorsOf(gk::KernelOp kernel) const;

private:
  llvm::DenseMap<mlir::Value, llvm::SmallVector<gk::KernelOp, 2>> readers;
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<gk::KernelOp, 2>> successors;
};

} // namespace opweld

#endif // OPWELD_PASSES_MEMORY_DEPENDENCES_H
