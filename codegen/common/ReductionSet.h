// The reductions of a kernel that advance together.

#ifndef OPWELD_CODEGEN_COMMON_REDUCTIONSET_H
#define OPWELD_CODEGEN_COMMON_REDUCTIONSET_H

#include "codegen/common/Accumulator.h"
#include "ir/kernel/Schedule.h"

namespace opweld::codegen {

/// A back end adds the order. Each list of values has one entry for each reduction.
class ReductionSet {
public:
  size_t size() const { return ids.size(); }
  bool empty() const { return ids.empty(); }
  llvm::ArrayRef<gk::NodeId> nodes() const { return ids; }
  /// What they reduce, followed by `others`.
  llvm::SmallVector<gk::NodeId> operandsAnd(llvm::ArrayRef<gk::NodeId> others = {}) const;

protected:
  /// Those that `sweep` completes, or without one, those that the combining step completes.
  ReductionSet(Builder &b, const gk::Body &body, const gk::Schedule &schedule,
               std::optional<unsigned> sweep);
  Values map(llvm::function_ref<mlir::Value(const Accumulator &, size_t)> function) const;

  llvm::SmallVector<gk::NodeId> ids;

private:
  Builder &b;
  const gk::Body &body;
};

template <typename Reductions>
struct SweepOf {
  Reductions reductions;
  llvm::SmallVector<unsigned> stores;
  /// All that it has to compute.
  llvm::SmallVector<gk::NodeId> roots;
};

/// The sweeps over a row, each a `SweepOf`. With `storesApart`, the last does nothing but store.
template <typename Sweep, typename Emitter>
std::vector<Sweep> planSweeps(Emitter &e, bool storesApart) {
  using Reductions = decltype(Sweep::reductions);
  std::vector<Sweep> sweeps;
  auto add = [&](const Reductions &reductions) {
    sweeps.push_back(Sweep{SweepOf<Reductions>{reductions}});
  };
  if (e.schedule.deferred == gk::Deferred::All)
    add(Reductions::combinedLater(e));
  for (unsigned count = sweepCount(e.body, e.schedule); sweeps.size() < count;)
    add(Reductions::ofSweep(e, sweeps.size()));
  if (storesApart && sweeps.size() > 1 && !sweeps.back().reductions.empty())
    add(Reductions::ofSweep(e, sweeps.size()));
  // Only the last sweep stores, so an update in place cannot overwrite what a sweep still needs.
  sweeps.back().stores = e.body.storesOver(e.body.allAxes());
  for (Sweep &sweep : sweeps)
    sweep.roots = sweep.reductions.operandsAnd(e.body.valuesOf(sweep.stores));
  if (e.schedule.deferred == gk::Deferred::Columns)
    sweeps.back().roots = Reductions::combinedLater(e).operandsAnd(sweeps.back().roots);
  return sweeps;
}

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_REDUCTIONSET_H
