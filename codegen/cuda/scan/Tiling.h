// How a scan is cut into tiles, and whether blocks share its lines.

#ifndef OPWELD_CODEGEN_CUDA_SCAN_TILING_H
#define OPWELD_CODEGEN_CUDA_SCAN_TILING_H

#include "ir/SumOrder.h"
#include "ir/kernel/Schedule.h"

namespace opweld::codegen::cuda {

/// Of a node on the lowest level of a scan's tree.
constexpr int64_t kElementsPerNode = gk::kRowsPerBlock * gk::kChildrenPerNode;
/// A block keeps the open nodes of this many levels. A line that needs more is split.
constexpr int64_t kMaxWalkedLevels = 4;

/// A scan's space is [outer, length, inner], and a *line* is the elements that one point of the
/// outer and the inner loop has. A *tile* is [depth, height, width] of that space, all powers of
/// two, and a *strip* is the tiles of the same lines.
///
/// Where there are enough strips to fill the device, a block walks along one and reads it once.
/// Otherwise the lines are *split*: a block takes a *span* of a strip, which is whole nodes.
struct ScanTiling {
  ScanTiling(const gk::Body &body, const gk::Schedule &loops);

  gk::Size lines() const { return outer * inner; }
  gk::Size slabs() const { return ceilDiv(outer, depth); }
  gk::Size stripsPerSlab() const { return ceilDiv(inner, width); }
  gk::Size strips() const { return slabs() * stripsPerSlab(); }
  gk::Size tilesPerStrip() const { return ceilDiv(length, height); }
  gk::Size spanHeight() const { return max(height, kElementsPerNode); }
  gk::Size spansPerStrip() const { return ceilDiv(length, spanHeight()); }
  gk::Size nodesPerLine() const { return ceilDiv(length, kElementsPerNode); }

  /// A rounded product and a logarithmic sum take one element after another, so each of their lines
  /// is one chain.
  bool hasTree;
  /// Of an element in shared memory.
  int64_t slotBytes;
  /// Bounds of the elements that a tile has room for. It has fewer only if it has all of `outer`.
  int64_t minCapacity, maxCapacity;
  /// The elements that a thread takes at once on its way along a line. It divides `height`.
  int64_t chainBatch;
  gk::Size outer, length, inner;
  gk::Size depth, height, width;
  /// 0 or 1.
  gk::Size isSplit;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SCAN_TILING_H
