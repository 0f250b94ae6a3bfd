// The order in which every target adds up a sum.
//
// A contraction cuts its products, in the row-major order of the summed axes, into *blocks* of 256.
// Each block is added to +0 by fused multiply-adds, in ascending order. The blocks are the leaves
// of a tree, in which a node adds up to 16 consecutive children to +0, in ascending order and in
// the sum's own type. Blocks and nodes count from index 0, so appended zeros change nothing, and
// threads can share a long sum by taking whole nodes.

#ifndef OPWELD_IR_SUMORDER_H
#define OPWELD_IR_SUMORDER_H

#include "ir/Size.h"

namespace opweld::gk {

constexpr int64_t kProductsPerBlock = 256;
constexpr int64_t kChildrenPerNode = 16;

/// The levels of nodes above that many leaves: at least one.
inline Size treeLevels(const Size &leaves) {
  constexpr int64_t kMaxLeaves = int64_t(1) << 40;
  Size levels = 1;
  for (int64_t covered = kChildrenPerNode; covered < kMaxLeaves; covered *= kChildrenPerNode)
    levels += exceeds(leaves, covered);
  return levels;
}

} // namespace opweld::gk

#endif // OPWELD_IR_SUMORDER_H
