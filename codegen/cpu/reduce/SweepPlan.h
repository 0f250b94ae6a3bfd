// What each sweep over a row, or over a group of rows, computes and keeps for the later ones.

#ifndef OPWELD_CODEGEN_CPU_REDUCE_SWEEPPLAN_H
#define OPWELD_CODEGEN_CPU_REDUCE_SWEEPPLAN_H

#include "codegen/cpu/reduce/Reductions.h"

namespace opweld::codegen::cpu {

struct Sweep : SweepOf<Reductions> {
  /// Values that it saves for later sweeps, and values that it takes from earlier ones.
  llvm::SmallVector<gk::NodeId> saved, restored;
  /// What it needs but does not compute, since that is the same for many of its vectors' lanes.
  llvm::SmallVector<gk::NodeId> given;
  /// Roughly its instructions for each vector, from those of the loop itself on.
  int64_t cost = 4;
};

/// Only the first sweep reads from memory. So that memory is not idle during the others, each
/// prefetches a share of what comes next, in proportion to the time that it takes.
struct Share {
  /// In 1/256, which keeps a division out of the loop.
  int64_t first = 0, size = 256;

  /// What comes next are `length` elements from each of `starts` on. This prefetches the part of
  /// the share that goes with `count` elements from `position` on.
  void prefetch(llvm::ArrayRef<Pointer> starts, const Int &length, const Int &position,
                const Int &count) const;
};

class SweepPlan {
public:
  using Varies = llvm::function_ref<bool(const gk::Node &)>;

  /// The sweeps compute the nodes for which `varies` holds. Each kept value gets `keptLength`
  /// elements of scratch memory; without that, all are computed again. With `storesApart`, a last
  /// sweep does nothing but store.
  SweepPlan(Emitter &e, Varies varies, const std::optional<gk::Size> &keptLength, bool storesApart);

  /// Defines the sweep's restored values and stores its saved ones, at `offset` in their memory.
  void exchangeKept(const Sweep &sweep, const Int &offset) const;

  /// The share of the time that lies between two points of a sweep's cost.
  Share shareOf(const Sweep &sweep, int64_t from, int64_t to) const;

  std::vector<Sweep> sweeps;
  llvm::DenseMap<gk::NodeId, Pointer> kept;

private:
  void walk(Varies varies, const std::optional<gk::Size> &keptLength);
  bool isWorthKeeping(gk::NodeId id, Varies varies) const;

  Emitter &e;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_REDUCE_SWEEPPLAN_H
