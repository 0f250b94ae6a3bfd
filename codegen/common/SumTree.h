// The tree of `ir/SumOrder.h`, for one thread that takes the leaves one after another.

#ifndef OPWELD_CODEGEN_COMMON_SUMTREE_H
#define OPWELD_CODEGEN_COMMON_SUMTREE_H

#include "codegen/common/Int.h"

namespace opweld::codegen {

/// On each level one node is *open*: it has the sum of its complete children so far. After 35
/// leaves, the lowest has leaves 32 to 34, and the next has the nodes of 0 to 15 and of 16 to 31.
/// The open nodes are in memory, so the code is the same for any number of levels.
///
/// Each list of values has one entry for each of several sums that advance together.
struct SumTree {
  Builder &b;
  /// Of the counters.
  mlir::Type indexType;
  /// How many are in memory.
  Int levels;
  /// The sums of nothing.
  Values empty;
  std::function<Values(mlir::ValueRange, mlir::ValueRange)> combine;
  std::function<Values(const Int &level)> load;
  std::function<void(const Int &level, mlir::ValueRange)> store;

  /// Starts a new tree.
  void clear() const;
  /// The root, if `leaf` were the last one.
  Values rootWith(mlir::ValueRange leaf) const;
  /// Adds a complete leaf, and returns the root so far. `border` is the number of leaves below the
  /// side on which the next one lies: its own number + 1 going up, and its number going down.
  Values add(mlir::ValueRange leaf, const Int &border) const;

  /// The root of a new tree of `count` leaves. The lowest level stays in registers, so `levels`
  /// need count only the others.
  Values sum(const Int &count, llvm::function_ref<Values(Int)> leaf) const;
};

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_SUMTREE_H
