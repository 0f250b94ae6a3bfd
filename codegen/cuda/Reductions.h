// Several reductions that advance together, in the order of `SumOrder.h`.

#ifndef OPWELD_CODEGEN_CUDA_REDUCTIONS_H
#define OPWELD_CODEGEN_CUDA_REDUCTIONS_H

#include "codegen/common/ReductionSet.h"
#include "codegen/cuda/Emitter.h"

namespace opweld::codegen::cuda {

class Reductions : public ReductionSet {
public:
  static Reductions ofSweep(Emitter &e, unsigned number) { return {e, number}; }
  static Reductions combinedLater(Emitter &e) { return {e, std::nullopt}; }

  Values emptyPartials(int64_t lanes) const;
  Values emptyTotals(int64_t lanes) const;
  /// Adds the operands at `point`, in the lanes where `counts` holds.
  Values accumulate(Point &point, mlir::ValueRange partials, Condition counts) const;
  Values addChunk(mlir::ValueRange totals, mlir::ValueRange partials, Condition counts) const;
  /// The tree over the lanes of each vector.
  Values combineLanes(mlir::ValueRange partials) const;
  /// The tree over `count` threads that lie `stride` apart, both powers of two. Each of them gets
  /// the result. All threads of the block must come here.
  Values combineThreads(mlir::ValueRange values, const gk::Size &stride,
                        const gk::Size &count) const;
  /// Gives the reductions their values at `point`, from partials or totals.
  void define(Point &point, mlir::ValueRange totals) const;

  /// Partials in the workspace, at `position` in each reduction's own array.
  Values loadPartials(const Int &position, int64_t lanes) const;
  void storePartials(const Int &position, mlir::ValueRange partials) const;

private:
  Reductions(Emitter &e, std::optional<unsigned> sweep)
      : ReductionSet(e.b, e.body, e.schedule, sweep), e(e) {}

  Emitter &e;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_REDUCTIONS_H
