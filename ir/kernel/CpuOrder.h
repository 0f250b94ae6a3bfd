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
// A contraction adds 256 consecutive products to 0 by fused multiply-adds, and adds those blocks in
// ascending order in its own type. Scans and segment sums add one element after another in f64.

#ifndef OPWELD_IR_KERNEL_CPUORDER_H
#define OPWELD_IR_KERNEL_CPUORDER_H

#include "ir/kernel/Schedule.h"

namespace opweld::gk::cpu {

constexpr int64_t kLanes = 16;
constexpr int64_t kVectorsPerBlock = 256;
constexpr int64_t kRunPiece = kLanes * kVectorsPerBlock;
constexpr int64_t kRowsPerBlock = 64;
constexpr int64_t kProductsPerBlock = 256;

/// The blocks of a reduction whose last axis is reduced. One of the first two sizes is always 1.
struct RunBlocks {
  Size runsPerBlock;
  Size piecesPerRun;
  Size count;

  RunBlocks(const Size &runs, const Size &length)
      : runsPerBlock(max(1, floorDiv(kVectorsPerBlock, ceilDiv(length, kLanes)))),
        piecesPerRun(ceilDiv(length, kRunPiece)),
        count(runs == 1 ? piecesPerRun : ceilDiv(runs, runsPerBlock) * piecesPerRun) {}
};

/// The blocks for each result of `reduction`.
Size blockCount(const Body &body, const ReductionAxes &reduction);

/// Where the reductions that are combined later keep one value for each block.
struct Partials {
  /// In bytes, by the id of the reduction.
  llvm::DenseMap<NodeId, Size> offsets;
  Size bytes;

  Partials(const Body &body, const Schedule &schedule);
};

} // namespace opweld::gk::cpu

#endif // OPWELD_IR_KERNEL_CPUORDER_H
