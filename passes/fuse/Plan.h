// The one place that decides what can be one kernel, and what that kernel costs.

#ifndef OPWELD_PASSES_FUSE_PLAN_H
#define OPWELD_PASSES_FUSE_PLAN_H

#include "ir/Target.h"

namespace opweld {

struct Plan {
  /// Null for several stages.
  const gk::Scheduler *scheduler = nullptr;
  double nanoseconds = 0;
  /// The tensors that the kernel loads or updates.
  llvm::SmallVector<mlir::Value> inputs;
  /// The points of its iteration space.
  int64_t points = 0;
  /// The bytes that it writes for each byte that it reads.
  double growth = 0;
};

/// The fastest schedule for a kernel of `computations`, in order of definition, that stores
/// `stored`; or the reason why there is none.
llvm::Expected<Plan> plan(const gk::Target &target, llvm::ArrayRef<mlir::Operation *> computations,
                          llvm::ArrayRef<mlir::Value> stored);

/// What one stage computes and stores, and then the scheduler that `planStages` picks for it.
struct StageContents {
  llvm::SmallVector<mlir::Operation *> computations;
  llvm::SmallVector<mlir::Value> stored;
  const gk::Scheduler *scheduler = nullptr;
};

/// The same for a kernel of several stages, of whose results only `stored` reach memory.
llvm::Expected<Plan> planStages(const gk::Target &target,
                                llvm::MutableArrayRef<StageContents> contents,
                                llvm::ArrayRef<mlir::Value> stored);

} // namespace opweld

#endif // OPWELD_PASSES_FUSE_PLAN_H
