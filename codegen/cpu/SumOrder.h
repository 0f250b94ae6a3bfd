// The blocks of `ir/SumOrder.h` as the CPU counts them, and where their partial results are kept.

#ifndef OPWELD_CODEGEN_CPU_SUMORDER_H
#define OPWELD_CODEGEN_CPU_SUMORDER_H

#include "ir/SumOrder.h"
#include "ir/kernel/Schedule.h"

namespace opweld::codegen::cpu {

/// A vector. The 32 lanes of a chunk are two of them, which hides the latency of an addition.
constexpr int64_t kLanes = 16;
using gk::kRowsPerBlock;

/// The blocks of a reduction whose last axis is reduced. They are numbered as [band, piece], where
/// a *band* is 64 consecutive runs.
struct RunBlocks {
  gk::Size bands, pieces;

  RunBlocks(const gk::Size &runs, const gk::Size &length)
      : bands(ceilDiv(runs, kRowsPerBlock)), pieces(ceilDiv(length, gk::kElementsPerPiece)) {}
  gk::Size count() const { return bands * pieces; }
};

/// The blocks for each result of `reduction`.
gk::Size blockCount(const gk::Body &body, const gk::ReductionAxes &reduction);

/// The products in one task of a contraction whose sum threads share: a block or a node.
gk::Size productsPerPiece(const gk::Size &depth);

/// Where the reductions that are combined later keep one value for each block.
struct Partials {
  /// In bytes, by the id of the reduction.
  llvm::DenseMap<gk::NodeId, gk::Size> offsets;
  gk::Size bytes;

  Partials(const gk::Body &body, const gk::Schedule &schedule);
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_SUMORDER_H
