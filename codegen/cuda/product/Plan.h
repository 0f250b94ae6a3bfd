// Which form a contraction takes, and whether blocks share its sums.

#ifndef OPWELD_CODEGEN_CUDA_PRODUCT_PLAN_H
#define OPWELD_CODEGEN_CUDA_PRODUCT_PLAN_H

#include "ir/SumOrder.h"
#include "ir/kernel/Schedule.h"

namespace opweld::codegen::cuda {

/// Of a square tile of results, and the depth that it stages at once.
constexpr int64_t kTileSide = 64;
constexpr int64_t kStageDepth = 16;
/// A product is *thin* if a side of its result is at most this long.
constexpr int64_t kMaxThinRows = 8;

/// One operand of a contraction, as *lines* along the depth.
struct ProductOperand {
  ProductOperand(const gk::Body &body, const gk::Schedule &loops, const gk::AxisList &side,
                 gk::NodeId id);

  gk::NodeId id;
  /// The kept axes that only it has, which count its lines.
  gk::AxisList side;
  gk::Size lines;
  /// Of the largest tensor that it loads: whether that runs along the depth, and its element.
  bool liesAlongDepth = true;
  int64_t elementBytes = sizeof(float);
};

/// What a block of a thin product holds in shared memory: `items` times some lines of each operand,
/// over one leaf of the depth. An item is a piece of the depth at one point of the outer loop.
struct ThinTile {
  int64_t items = 1, rows = 1, columns = 1, depth = 1;
};

/// A form cuts the depth into *pieces*, which are leaves of the tree, nodes, or all of it. If it is
/// *split* into several, a block sums one, and a later step adds them as the rest of the tree.
struct DepthCut {
  DepthCut() = default;
  DepthCut(const gk::Size &depth, const gk::Size &isSplit, const gk::Size &lengthIfSplit);

  /// 0 or 1.
  gk::Size isSplit;
  gk::Size pieceLength, pieces;
};

/// Each form has sizes of its own, which are often fixed where the choice of form is not.
struct ProductPlan {
  ProductPlan(const gk::Body &body, const gk::Schedule &loops);

  gk::Size leaves() const { return ceilDiv(depth, gk::kProductsPerBlock); }
  gk::Size results() const { return outer * middle.lines * inner.lines; }
  /// The operand of which a thin product has few lines, and the other.
  const ProductOperand &rows() const { return isInnerThin ? inner : middle; }
  const ProductOperand &columns() const { return isInnerThin ? middle : inner; }
  gk::Size thinBlocks() const;
  gk::Size squareBlocks() const;

  ProductOperand middle, inner;
  gk::Size outer, depth;
  bool isInnerThin;
  /// Whether it is thin, and so shallow that a thread takes a result by itself.
  bool isShallow;
  ThinTile tile;
  /// Both are 0 or 1.
  gk::Size isThin, isSplit;
  DepthCut thinCut, squareCut;
  gk::Size piecesIfSplit;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_PRODUCT_PLAN_H
