// Several reductions that advance together, in the order of `ir/SumOrder.h`.

#ifndef OPWELD_CODEGEN_CPU_REDUCE_REDUCTIONS_H
#define OPWELD_CODEGEN_CPU_REDUCE_REDUCTIONS_H

#include "codegen/common/ReductionSet.h"
#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

class Reductions : public ReductionSet {
public:
  static Reductions ofSweep(Emitter &e, unsigned number) { return {e, number}; }
  static Reductions combinedLater(Emitter &e) { return {e, std::nullopt}; }

  /// Scalars if there is no inner loop.
  Values emptyPartials() const;
  /// Adds the current vector, whose lanes belong to different results.
  Values accumulate(mlir::ValueRange partials) const;

  /// Combines, lane by lane and in ascending order, the partials that `part` gives for each step.
  Values combineSteps(const Range &range, int64_t step, llvm::function_ref<Values(Int)> part) const;
  /// Reduces a piece of the inner loop to one vector. `vector` runs for each vector of the piece,
  /// and passes its argument through `accumulateAlong`.
  Values reducePiece(const Range &piece, llvm::function_ref<Values(mlir::ValueRange)> vector) const;
  /// The same where the caller has its own loop over the vectors of a chunk.
  Values reduceChunks(const Range &piece,
                      llvm::function_ref<Values(const Range &, mlir::ValueRange)> loop) const;
  /// Along a run, vectors go to two sets of partials in turn. The set that is next comes first.
  Values accumulateAlong(mlir::ValueRange pairs) const;
  Values combineLanes(mlir::ValueRange partials) const;

  /// These combine the partials that `block` gives for each block, and define the results.
  void combineBlocks(const gk::Size &count, llvm::function_ref<Values(Int)> block) const;
  void combineBlocks(const RunBlocks &blocks,
                     llvm::function_ref<Values(Int band, Int piece)> block) const;

  /// Partials in the workspace, at `offset` in each reduction's own array. Inside a loop over
  /// vectors they are vectors.
  void storePartials(const Int &offset, mlir::ValueRange partials) const;
  /// Adds the current vector to the partials there.
  void accumulateInMemory(const Int &offset) const;
  Values loadPartials(const Int &offset) const;

private:
  Reductions(Emitter &e, std::optional<unsigned> sweep)
      : ReductionSet(e.b, e.body, e.schedule, sweep), e(e) {}

  std::vector<Accumulator> accumulators() const;
  /// Whether a vector holds the results of several columns.
  bool resultsHaveLanes() const;
  Values combine(mlir::ValueRange x, mlir::ValueRange y) const;
  /// The root above `count` leaves, which are partials or totals.
  Values rootOf(const gk::Size &count, llvm::function_ref<Values(Int)> leaf) const;

  Emitter &e;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_REDUCE_REDUCTIONS_H
