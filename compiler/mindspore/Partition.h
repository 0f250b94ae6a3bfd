// Groups the ops of a description as the fuser grouped their primitives.

#ifndef OPWELD_COMPILER_MINDSPORE_PARTITION_H
#define OPWELD_COMPILER_MINDSPORE_PARTITION_H

#include "compiler/import/json/Description.h"

namespace opweld::mindspore {

/// Ops are known by their position in `op_desc`, and tensors by their name.
struct Part {
  /// Ascending.
  std::vector<unsigned> ops;
  /// Those of `ops` that belong to another part, and are computed again in this one.
  std::vector<unsigned> copies;
  std::vector<llvm::StringRef> inputs;
  std::vector<llvm::StringRef> outputs;
  /// It is for the framework to run: a lone contraction, or an op that is not supported.
  bool isBasic = false;
};

/// `graph` is `description` after fusion. The parts come in an order that can run, and that keeps
/// the list order of all reads and assignments of each tensor.
std::vector<Part> partition(const imports::Description &description, mlir::func::FuncOp graph);

} // namespace opweld::mindspore

#endif // OPWELD_COMPILER_MINDSPORE_PARTITION_H
