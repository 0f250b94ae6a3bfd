// What each pass over a row, or over a group of rows, computes and keeps for the later ones.

#ifndef OPWELD_CODEGEN_CPU_PASSPLAN_H
#define OPWELD_CODEGEN_CPU_PASSPLAN_H

#include "codegen/cpu/Reductions.h"

namespace opweld::codegen::cpu {

struct Pass {
  Reductions reductions;
  llvm::SmallVector<unsigned> stores;
  /// All that it has to compute.
  llvm::SmallVector<gk::NodeId> roots;
  /// Values that it saves for later passes, and values that it takes from earlier ones.
  llvm::SmallVector<gk::NodeId> saved, restored;
  /// What it needs but does not compute, since that is the same for many of its vectors' lanes.
  llvm::SmallVector<gk::NodeId> given;
  /// Roughly its instructions for each vector, from those of the loop itself on.
  int64_t cost = 4;
};

/// Only the first pass reads from memory. So that memory is not idle during the others, each
/// prefetches a share of what comes next, in proportion to the time that it takes.
struct Share {
  /// In 1/256, which keeps a division out of the loop.
  int64_t first = 0, size = 256;

  /// What comes next are `length` elements from each of `starts` on. This prefetches the part of
  /// the share that goes with `count` elements from `position` on.
  void prefetch(llvm::ArrayRef<Pointer> starts, const Int &length, const Int &position,
                const Int &count) const;
};

class PassPlan {
public:
  using Varies = llvm::function_ref<bool(const gk::Node &)>;

  /// The passes compute the nodes for which `varies` holds. Each kept value gets `keptLength`
  /// elements of scratch memory; without that, all are computed again. With `storesApart`, a last
  /// pass does nothing but store.
  PassPlan(Emitter &e, Varies varies, const std::optional<gk::Size> &keptLength, bool storesApart);

  /// Defines the pass's restored values and stores its saved ones, at `offset` in their memory.
  void exchangeKept(const Pass &pass, const Int &offset) const;

  /// The share of the time that lies between two points of a pass's cost.
  Share shareOf(const Pass &pass, int64_t from, int64_t to) const;

  llvm::SmallVector<Pass, 3> passes;
  llvm::DenseMap<gk::NodeId, Pointer> kept;

private:
  void walk(Varies varies, const std::optional<gk::Size> &keptLength);
  bool isWorthKeeping(gk::NodeId id, Varies varies) const;

  Emitter &e;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PASSPLAN_H
