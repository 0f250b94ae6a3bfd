// Stages, and the rows that they share.
//
// Attention is a product, a softmax and a product. Each makes row r of its result from row r of the
// last one's and from no other, so a block of rows can go through all three while it is in cache.
// What passes between two stages, a *handover*, then exists for one block at a time. Every sum is
// complete within its stage, so the bits are those of separate kernels.

#ifndef OPWELD_IR_KERNEL_STAGE_H
#define OPWELD_IR_KERNEL_STAGE_H

#include "ir/kernel/Schedule.h"

namespace opweld::gk {

class Scheduler;

/// A body in its loops.
struct Stage {
  const Scheduler *scheduler = nullptr;
  Body body;
  Schedule schedule;
  /// The tensor that each store fills.
  llvm::SmallVector<mlir::Value, 1> results;
};

/// The rows come in *batches*. A block lies within one, so that all its rows meet the same matrix
/// in every product.
struct SharedRows {
  Size batches = 1, rowsPerBatch = 1;
  /// For each stage, the axes that count through the rows of all batches.
  llvm::SmallVector<AxisList, 1> axes;

  Size count() const { return batches * rowsPerBatch; }
};

/// The rows that `stages` can share, or why there are none.
llvm::Expected<SharedRows> findSharedRows(llvm::ArrayRef<Stage> stages);

/// The tensors that `stages` load and do not make.
llvm::SmallVector<mlir::Value> inputsOf(llvm::ArrayRef<Stage> stages);

/// Whether each element of `tensor` is loaded only by the iteration that does store `number` at the
/// same position. The back ends store last, so the two can then share their memory.
bool loadsWhereItStores(const Body &body, unsigned number, mlir::Value tensor);

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_STAGE_H
