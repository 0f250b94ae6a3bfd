// Several reductions that advance together, and the ways in which threads bring them together.

#ifndef OPWELD_CODEGEN_CUDA_REDUCTIONS_H
#define OPWELD_CODEGEN_CUDA_REDUCTIONS_H

#include "codegen/common/ReductionSet.h"
#include "codegen/cuda/Emitter.h"

namespace opweld::codegen::cuda {

/// Each value is a scalar, or a vector whose lanes are sums of their own.
class Reductions : public ReductionSet {
public:
  static Reductions ofSweep(Emitter &e, unsigned number) { return {e, number}; }
  static Reductions combinedLater(Emitter &e) { return {e, std::nullopt}; }

  Values emptyPartials(int64_t lanes) const;
  Values toTotals(mlir::ValueRange partials) const;
  Values emptyTotals(int64_t lanes) const { return toTotals(emptyPartials(lanes)); }
  /// The operands at `point` as partials, which are empty in the lanes where `counts` fails.
  Values operandsAt(Point &point, Condition counts) const;
  Values combine(mlir::ValueRange x, mlir::ValueRange y) const;
  /// `before` and then `next`, or only `before` where `counts` fails.
  Values combineIf(Condition counts, mlir::ValueRange before, mlir::ValueRange next) const;

  /// Combines with the thread whose id differs by `mask`. Both get the result, and the whole warp
  /// must come here.
  Values combineWithThread(mlir::ValueRange partials, int64_t mask) const;
  /// Halves the lanes that `threads` neighbours hold between them down to one, for each of them.
  Values halve(mlir::ValueRange partials, int64_t threads) const;
  /// The root of the tree of `count` totals, which the thread takes one after another. With
  /// `isOneNode`, the caller knows that they are at most 16.
  Values tree(const gk::Size &count, int64_t lanes, llvm::function_ref<Values(Int)> leaf,
              bool isOneNode = false) const;
  /// Gives the reductions their values at `point`, from totals.
  void define(Point &point, mlir::ValueRange totals) const;
  /// Those values as partials, from which `define` makes them again.
  Values resultsAt(const Point &point) const;

  /// Scalar partials in the workspace, at `position` in each reduction's own array.
  Values loadPartials(const Int &position) const;
  void storePartials(const Int &position, mlir::ValueRange partials) const;

private:
  Reductions(Emitter &e, std::optional<unsigned> sweep)
      : ReductionSet(e.b, e.body, e.schedule, sweep), e(e) {}

  Emitter &e;
};

/// Arrays in shared memory, through which threads hand each other lists of values.
class Exchange {
public:
  /// An array of `capacity` elements for each of `like`, from the start of shared memory.
  Exchange(Emitter &e, mlir::ValueRange like, int64_t capacity);

  /// `position` is a multiple of the lanes.
  Values load(const Int &position, int64_t lanes = 1) const;
  void store(const Int &position, mlir::ValueRange values) const;

private:
  Emitter &e;
  llvm::SmallVector<std::pair<mlir::Value, mlir::Type>> arrays;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_REDUCTIONS_H
