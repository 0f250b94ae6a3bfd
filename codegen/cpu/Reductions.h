// Several reductions that advance together, in the order of `SumOrder.h`.

#ifndef OPWELD_CODEGEN_CPU_REDUCTIONS_H
#define OPWELD_CODEGEN_CPU_REDUCTIONS_H

#include "codegen/common/ReductionSet.h"
#include "codegen/cpu/Emitter.h"

namespace opweld::codegen::cpu {

class Reductions : public ReductionSet {
public:
  static Reductions ofSweep(Emitter &e, unsigned number) { return {e, number}; }
  static Reductions combinedLater(Emitter &e) { return {e, std::nullopt}; }

  Values emptyPartials() const;
  /// Adds the current vector, whose lanes belong to different results.
  Values accumulate(mlir::ValueRange partials) const;

  /// Along a run, vectors go to two sets of partials in turn. The set that is next comes first.
  Values emptyPairs() const;
  Values accumulateAlong(mlir::ValueRange pairs) const;
  Values combinePairs(mlir::ValueRange pairs) const;
  Values combineLanes(mlir::ValueRange partials) const;
  /// Combines the partials that `block` gives for each block number, and defines the results.
  /// They are vectors if `hasLanes`.
  void combineBlocks(const Int &count, bool hasLanes, llvm::function_ref<Values(Int)> block) const;

  /// Partials in the workspace, at `offset` in each reduction's own array. Inside a loop over
  /// vectors they are vectors.
  void storePartials(const Int &offset, mlir::ValueRange partials) const;
  /// Adds the current vector to the partials there.
  void accumulateInMemory(const Int &offset) const;
  Values loadPartials(const Int &offset, bool hasLanes) const;

private:
  Reductions(Emitter &e, std::optional<unsigned> sweep)
      : ReductionSet(e.b, e.body, e.schedule, sweep), e(e) {}

  Emitter &e;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_REDUCTIONS_H
