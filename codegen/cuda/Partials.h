// Where the reductions that are combined later keep their partial results in the workspace.

#ifndef OPWELD_CODEGEN_CUDA_PARTIALS_H
#define OPWELD_CODEGEN_CUDA_PARTIALS_H

#include "ir/kernel/Schedule.h"

namespace opweld::codegen::cuda {

/// 1 at the run-time sizes at which a Row kernel's rows are too few and too long for one block
/// each, and else 0.
gk::Size isTakenInParts(const gk::Body &body, const gk::Schedule &schedule);

/// Each reduction has an array of [outer, part, width].
struct Partials {
  /// In bytes, by the id of the reduction.
  llvm::DenseMap<gk::NodeId, gk::Size> offsets;
  /// Of columns, the blocks of the sum. Of rows, [band, piece] as a split `RowTeam` counts them.
  gk::Size parts;
  /// The columns. Of rows, a part's 16 lanes, or 1 if it is a whole block and has added them.
  gk::Size width;
  /// Where the array goes on with a result for each row, if later sweeps need those.
  gk::Size results;
  gk::Size bytes;

  Partials(const gk::Body &body, const gk::Schedule &schedule);
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_PARTIALS_H
