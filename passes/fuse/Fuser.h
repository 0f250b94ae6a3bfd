// Decides which computations share a kernel.
//
// The search knows no patterns. It proposes sets of ops, and `plan` says whether a set can be one
// kernel and what that costs. Take y = softmax(x + b) and s = Σ y over the rows:
//
// 1. *Seed.* An elementwise op joins the only group that uses it element for element, which always
//    pays. That leaves {add}, {max}, {sub, exp}, {sum}, {div} and {Σ}.
// 2. *Merge.* A producer and its consumer merge if one kernel is no slower than two, and so do two
//    readers of one tensor. Pairs that share the most bytes go first, so that a small saving never
//    blocks a large one. Here all six become one kernel.
// 3. *Recompute.* Where an intermediate still goes through memory, its readers compute it again if
//    that is cheaper. Then merging resumes.
// 4. *Stage.* Groups that cannot share a loop nest, such as a product and the softmax after it,
//    become stages of one kernel (`ir/kernel/Stage.h`) if that is no slower, or spares much memory.
//
// Each refusal is kept with its reason, for `explain`.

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
  Fuser(const gk::Target &target, mlir::Block &block, llvm::DenseSet<mlir::Value> results);

  /// Without `merge`, each computation is a group of its own.
  mlir::LogicalResult run(bool merge);
  /// The last step, after `run`.
  void mergeIntoStages();

  std::vector<Group *> groups() { return graph.sorted(); }
  /// The pairs that merging would have spared memory traffic, each with why it was not merged.
  std::vector<std::pair<Pair, std::string>> cuts();

private:
  mlir::LogicalResult seed(size_t maxOps);
  /// As `Contents::of`, unless the kernel could keep an update from being made in place.
  llvm::Expected<Contents> contentsOf(llvm::SmallVector<mlir::Operation *> computations,
                                      llvm::SmallVector<mlir::Value> stored) const;
  /// Those that share the most bytes come first.
  std::vector<Pair> candidates();
  /// Replaces each pair for which `combine` gives contents, until there is none.
  void mergeGreedily(llvm::function_ref<llvm::Expected<Contents>(Pair)> combine);
  llvm::SmallVector<mlir::Value> storedBy(Pair pair) const;
  llvm::Error checkOrder(Pair pair) const;
  llvm::Expected<Contents> merged(Pair pair) const;
  llvm::Expected<Contents> staged(Pair pair) const;
  void recomputeIndices();
  bool recomputeWhereCheaper();
  bool recompute(mlir::Value value);

  const gk::Target &target;
  mlir::Block &block;
  llvm::DenseSet<mlir::Value> results;
  /// No kernel stores both one of these and another value, or a check could wait for an update.
  llvm::DenseSet<mlir::Value> early;
  /// For each version of an input, the update that overwrites it.
  llvm::DenseMap<mlir::Value, mlir::Operation *> updates;
  GroupGraph graph;
  /// By the versions of the two groups.
  llvm::DenseMap<std::pair<unsigned, unsigned>, std::string> refusals;
};

} // namespace opweld

#endif // OPWELD_PASSES_FUSE_FUSER_H
