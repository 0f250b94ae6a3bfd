// The order in which every target adds up a sum, or multiplies a product.
//
// It depends on which axes are reduced and on the values of their sizes. An axis of size 1 is an
// axis like any other, and the kept sizes play no part. Every sum starts from +0, and everything
// below counts from index 0, so appended zeros change nothing. Neighbouring reduced axes count as
// one, in row-major order. Integers and extremes are exact, so any order will do for them.
//
// The elements are cut into *blocks*, which are the leaves of *the tree*. In it, a node adds up to
// 16 consecutive children to +0, in ascending order, so threads can share a long sum by taking
// whole nodes. Except in a contraction, the tree is in f64, and its root is rounded once.
//
// Columns: a reduction that keeps the last axis. A block is 64 consecutive elements of the reduced
// axes, added in ascending order in their own type (f32 for 16-bit floats).
//
// Rows: a reduction of the last axis. The reduced axes at the end form a *run*, and any others
// count the runs. A block is the same *piece* of 4,096 elements in each of 64 consecutive runs, and
// is added in its own type:
//
// 1. A piece is cut into *chunks* of 256. Element k of a chunk goes to lane k mod 32, each lane
//    adds in ascending order, and then lane k + 16 is added to lane k.
// 2. Lane by lane, a piece adds its chunks in ascending order, and then the block its pieces.
// 3. The 16 lanes are halved: lane k + 8 is added to lane k, then k + 4, k + 2 and k + 1.
//
// The blocks of the same 64 runs form one tree, and the roots of those form another. So runs of one
// element are added as a column is. For example, a row of 5 is ((x0 + x4) + x2) + (x1 + x3), and
// lane 3 of a long row's second chunk is (x259 + x291 + … + x483) + (x275 + x307 + … + x499).
//
// A segment sum adds blocks of 64 from the segment's start, in ascending order and in f64. Each
// result of a scan is that sum of the elements up to it. A reversed scan has the same blocks and
// nodes, and goes through each in descending order.
//
// A scatter takes the elements that reach one result, in the order of the source, and cuts them
// into blocks of 64. A block is added in ascending order, and each step rounds to the element type.
//
// A contraction cuts its products, in the row-major order of the summed axes, into blocks of 256.
// Each block is added to +0 by fused multiply-adds, in ascending order. Its tree is in the sum's
// own type, and has at least one node.
//
// docs/internals/sum-order.md says why this suits both a CPU and a GPU.

#ifndef OPWELD_IR_SUMORDER_H
#define OPWELD_IR_SUMORDER_H

#include "ir/Size.h"

namespace opweld::gk {

/// Of a column, a scan, a segment or a scatter, and also the runs of a block of rows.
constexpr int64_t kRowsPerBlock = 64;
constexpr int64_t kElementsPerChunk = 256;
constexpr int64_t kElementsPerPiece = 4096;
constexpr int64_t kProductsPerBlock = 256;
constexpr int64_t kChildrenPerNode = 16;
/// Enough for 2⁴⁰ leaves.
constexpr int64_t kMaxTreeLevels = 10;

/// The levels of nodes above that many leaves: at least one.
inline Size treeLevels(const Size &leaves) {
  Size levels = 1;
  for (int64_t level = 1, covered = 1; level < kMaxTreeLevels; ++level)
    levels += exceeds(leaves, covered *= kChildrenPerNode);
  return levels;
}

} // namespace opweld::gk

#endif // OPWELD_IR_SUMORDER_H
