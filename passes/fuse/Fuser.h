// Decides which computations share a kernel.

#ifndef OPWELD_PASSES_FUSE_FUSER_H
#define OPWELD_PASSES_FUSE_FUSER_H

#include "passes/fuse/GroupGraph.h"

namespace opweld {

class Fuser {
public:
  /// Two groups that touch the same tensor. `later` has the higher position.
  struct Pair {
    Group *earlier = nullptr;
    Group *later = nullptr;
  };

  /// `results` are the computed values that must reach memory.
  Fuser(mlir::Block &block, llvm::DenseSet<mlir::Value> results)
      : block(block), results(std::move(results)) {}

  /// Without `merge`, each computation is a group of its own.
  mlir::LogicalResult run(bool merge);

  std::vector<Group *> groups() { return graph.sorted(); }
  /// The pairs that merging would have spared memory traffic, each with why it was not merged.
  std::vector<std::pair<Pair, std::string>> cuts();

private:
  mlir::LogicalResult seed(size_t mostOps);
  /// Those that share the most bytes come first.
  std::vector<Pair> candidates();
  void mergeGreedily();
  llvm::Expected<Contents> merged(Pair pair) const;
  bool recomputeWhereCheaper();
  bool recompute(mlir::Value value);

  mlir::Block &block;
  llvm::DenseSet<mlir::Value> results;
  GroupGraph graph;
  /// By the versions of the two groups.
  llvm::DenseMap<std::pair<unsigned, unsigned>, std::string> refusals;
};

} // namespace opweld

#endif // OPWELD_PASSES_FUSE_FUSER_H
