// The order in which the CPU adds up a reduction. It depends on the operand's shape from the first
// reduced axis on, and on nothing else, so every schedule and thread count gives the same bits.
//
// The elements are cut into blocks. A block is reduced in its own type (f32 for 16-bit floats).
// The blocks' results are then combined in ascending order, floats in f64, and rounded once.
//
// - If the last axis is reduced, the trailing reduced axes form a *run*. Element k of a run goes to
//   lane k mod 16. A block is up to 256 vectors: a piece of one long run, or several whole short
//   runs. Its vectors go to two partial results in turn, which hides the latency of an addition.
//   These two are combined, and then the lanes by halving: k with k + 8, then k + 4, and so on.
// - Otherwise a block is 64 consecutive elements of the reduced axes, combined in ascending order.
//
// For example, a row of 5,000 is a block of 4,096 and one of 904. In the first, lane 3 has the
// partial results x3 + x35 + x67 + … and x19 + x51 + x83 + …. A `row` kernel reduces both blocks in
// one task and a `split` kernel in two, but the additions are the same.
//
// Scans and segment sums add one element after another in f64.

#ifndef OPWELD_CODEGEN_CPU_SUMORDER_H
#define OPWELD_CODEGEN_CPU_SUMORDER_H

#include "ir/SumOrder.h"
#include "ir/kernel/Schedule.h"

namespace opweld::codegen::cpu {

constexpr int64_t kLanes = 16;
constexpr int64_t kVectorsPerBlock = 256;
constexpr int64_t kRunPiece = kLanes * kVectorsPerBlock;
constexpr int64_t kRowsPerBlock = 64;

/// The blocks of a reduction whose last axis is reduced. One of the first two sizes is always 1.
struct RunBlocks {
  gk::Size runsPerBlock;
  gk::Size piecesPerRun;
  gk::Size count;

  RunBlocks(const gk::Size &runs, const gk::Size &length)
      : runsPerBlock(max(1, gk::floorDiv(kVectorsPerBlock, ceilDiv(length, kLanes)))),
        piecesPerRun(ceilDiv(length, kRunPiece)),
        count(runs == 1 ? piecesPerRun : ceilDiv(runs, runsPerBlock) * piecesPerRun) {}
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
