// Which of the user's ops a report names in which kernel.

#ifndef OPWELD_COMPILER_EXPLAIN_SHOWNOPS_H
#define OPWELD_COMPILER_EXPLAIN_SHOWNOPS_H

#include "ir/Graph.h"

namespace opweld {

/// The primitives of one op may end up in kernels that compute nothing of it. The transpose inside
/// a MatMul is shared by all products with the same operand, and the cast of that operand joins the
/// kernel that makes it. So an op is shown only where the weightiest of its primitives are.
class ShownOps {
public:
  explicit ShownOps(mlir::func::FuncOp graph);

  struct Entry {
    llvm::StringRef name;
    /// Set if the entry stands for an op of the description, and not just for one primitive.
    std::optional<gk::Origin> origin;
  };
  /// What `op`, a primitive in a kernel, is shown as, if at all.
  std::optional<Entry> entryOf(mlir::Operation *op) const;

private:
  llvm::DenseMap<mlir::Operation *, Entry> entries;
};

} // namespace opweld

#endif // OPWELD_COMPILER_EXPLAIN_SHOWNOPS_H
