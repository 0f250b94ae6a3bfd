// The kernels-to-be of a graph, and the tensors that pass between them.

#ifndef OPWELD_PASSES_FUSE_GROUPGRAPH_H
#define OPWELD_PASSES_FUSE_GROUPGRAPH_H

#include "passes/fuse/Plan.h"

#include "llvm/ADT/SetVector.h"

#include <deque>

namespace opweld {

/// The contents of one kernel. An op may be in several, but only one stores its value.
struct Contents {
  /// In order of definition.
  llvm::SmallVector<mlir::Operation *> computations;
  llvm::SmallVector<mlir::Value> stored;
  Plan plan;
  /// Where there are several, they take the place of `computations`.
  std::vector<StageContents> stages;

  /// Sorts `computations`, drops those that `stored` does not need, and plans the rest.
  static llvm::Expected<Contents> of(const gk::Target &target,
                                     llvm::SmallVector<mlir::Operation *> computations,
                                     llvm::SmallVector<mlir::Value> stored);
};

struct Group : Contents {
  /// Producers have lower positions than their consumers.
  unsigned position = 0;
  /// Changes with the contents, and is never used again by any group.
  unsigned version = 0;
  /// The group that took over its contents in a merge.
  Group *mergedInto = nullptr;
  bool isAlive() const { return !stored.empty(); }
};

class GroupGraph {
public:
  /// Groups must be added after their producers.
  void add(Contents contents);
  /// Empty contents remove the group. The new inputs must come from groups before it.
  void replace(Group &group, Contents contents);
  /// Replaces two groups that `wouldCloseCycle` allows with one.
  void merge(Group &a, Group &b, Contents contents);
  /// Whether a path leads from one to the other through a third group.
  bool wouldCloseCycle(Group &a, Group &b) const;

  /// Null for an argument or a constant.
  Group *producerOf(mlir::Value value) const { return producers.lookup(value); }
  llvm::ArrayRef<Group *> readersOf(mlir::Value value) const;
  /// The living groups, by position.
  std::vector<Group *> sorted();

private:
  using Groups = llvm::SmallSetVector<Group *, 8>;
  enum class Direction : uint8_t { Forward, Backward };

  /// The groups that `start` reaches without going as far as `limit`.
  Groups reachable(Group &start, const Group &limit, Direction direction) const;

  std::deque<Group> groups;
  llvm::DenseMap<mlir::Value, Group *> producers;
  llvm::DenseMap<mlir::Value, llvm::SmallSetVector<Group *, 2>> readers;
  unsigned lastVersion = 0;
};

} // namespace opweld

#endif // OPWELD_PASSES_FUSE_GROUPGRAPH_H
