// The tree of `ir/SumOrder.h`, for a team of threads that takes its leaves in rounds.

#ifndef OPWELD_CODEGEN_CUDA_TEAMTREE_H
#define OPWELD_CODEGEN_CUDA_TEAMTREE_H

#include "codegen/cuda/PowerOfTwo.h"

namespace opweld::codegen::cuda {

/// In each round, each of the team's `slots` threads brings one leaf. Threads pass the children of
/// a node to each other through shared memory, and each of them adds all of those up, so no thread
/// has to hand results back. A node that outlasts a round stays *open* in registers, as in
/// `SumTree`.
///
/// With 64 slots, a round has four whole nodes of the lowest level, which are a quarter of a node
/// of the next. All threads of the block must take part in every round.
struct TeamTree {
  /// Of `exchange`.
  static constexpr int64_t kBytes = kBlockThreads * sizeof(double);

  Thread &t;
  mlir::Value exchange;
  /// The ids of a team's threads are `stride` apart.
  PowerOfTwo slots, stride;
  /// The levels of nodes. With too few, each node of the highest is a tree of its own.
  int64_t levels;
  /// The sum of nothing, a scalar.
  mlir::Value empty;
  std::function<mlir::Value(mlir::Value, mlir::Value)> combine;
  /// Whether rounds, and the children of each node, go in descending order.
  bool isReversed = false;

  /// Goes through `rounds`, which count from the tree's first leaf, and returns the root. `leaf`
  /// gives the thread's leaf. `use` then gets what each level, from the lowest up, has added before
  /// that leaf.
  mlir::Value sum(const Range &rounds, llvm::function_ref<mlir::Value(Int)> leaf,
                  llvm::function_ref<void(Int, mlir::ValueRange)> use = {}) const;

  /// The thread's place in its team.
  Int slot() const { return slots.remainderOf(stride.quotientOf(t.id())); }

private:
  std::pair<mlir::Value, mlir::Value> addSiblings(mlir::Value open, mlir::Value child,
                                                  int64_t childLeaves) const;
};

/// The most levels that a tree of that many leaves has, whatever the run-time sizes.
int64_t maxTreeLevels(const gk::Size &leaves);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_TEAMTREE_H
