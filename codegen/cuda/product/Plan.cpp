#include "codegen/cuda/product/Plan.h"

#include "codegen/cuda/PowerOfTwo.h"
#include "codegen/cuda/Tuning.h"
#include "ir/MapKind.h"
#include "ir/kernel/Traffic.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// With what their padding may add, a tile's lines then fit the 48 kB of static shared memory.
constexpr int64_t kThinTileBytes = 45 << 10;
/// The deepest sums that a thread takes alone, if lines lie along the depth and if they do not.
constexpr int64_t kShallowAlong = 16, kShallowAcross = 64;
/// Square tiles split no sum up to this deep.
constexpr int64_t kShortestSplitDepth = 4 * kProductsPerBlock;
/// Thin tiles hide each other's waits, so a multiprocessor needs several.
constexpr int64_t kEnoughThinBlocks = 4 * kMultiprocessors;

/// The operand of the inner loop, or else of the middle one. Either loop may have no axes.
NodeId operandOf(const Body &body, const Schedule &loops, bool isInner) {
  const Node &dot = body.nodes[body.reductions().front()];
  AxisSet first = body.nodes[dot.operands[0]].axes;
  bool isFirstInner =
      (first & setOf(loops.inner)) || (body.nodes[dot.operands[1]].axes & setOf(loops.middle));
  return dot.operands[isFirstInner == isInner ? 0 : 1];
}

/// Conditions on sizes are 0 or 1. A minimum is a shorter formula than a product of sums.
Size isBelow(const Size &size, int64_t bound) { return 1 - exceeds(size, bound - 1); }
Size both(const Size &x, const Size &y) {
  return x.isConstant() || y.isConstant() ? x * y : min(x, y);
}

/// The largest that shared memory and a thread for each sum allow, unless a fixed product then has
/// too few tiles.
ThinTile chooseThinTile(const ProductPlan &plan, Type element) {
  auto cover = [](const Size &size, int64_t low, int64_t high) {
    return size.isConstant() ? powerOfTwoFor(size, low, high).constant() : high;
  };
  auto atMost = [](int64_t bound) { return int64_t(llvm::bit_floor(uint64_t(bound))); };
  ThinTile tile;
  tile.depth = cover(plan.depth, kVectorBytes, kProductsPerBlock);
  tile.rows = cover(plan.rows().lines, 1, kMaxThinRows);
  int64_t lines = kThinTileBytes / (tile.depth * accumulatorBytes(element) + kVectorBytes);
  tile.columns = cover(plan.columns().lines, 1,
                       std::min(atMost(lines - tile.rows), kBlockThreads / tile.rows));
  Size items = plan.outer * plan.leaves();
  tile.items = cover(items, 1,
                     std::min(atMost(lines / (tile.rows + tile.columns)),
                              kBlockThreads / (tile.rows * tile.columns)));

  auto areFew = [&] {
    Size tiles = ceilDiv(items, tile.items) * ceilDiv(plan.columns().lines, tile.columns);
    return tiles.isConstant() && tiles.constant() < kMultiprocessors;
  };
  while (tile.items > 1 && areFew())
    tile.items /= 2;
  const ProductOperand &wide = plan.columns();
  int64_t narrowest = wide.liesAlongDepth ? kMaxThinRows : kSectorBytes / wide.elementBytes;
  while (tile.columns > narrowest && areFew())
    tile.columns /= 2;
  return tile;
}

} // namespace

ProductOperand::ProductOperand(const Body &body, const Schedule &loops, const AxisList &side,
                               NodeId id)
    : id(id), side(side), lines(body.extentOf(side)) {
  // The least distance between neighbours along `axes`. A computed position counts as far.
  auto pitch = [&](const Index &index, const AxisList &axes) {
    int64_t least = INT64_MAX;
    for (Axis axis : axes)
      if (int64_t stride = std::abs(index.strideOf(axis).estimate()))
        least = std::min(least, stride);
    return least;
  };
  SmallVector<bool> isNeeded(id + 1);
  isNeeded[id] = true;
  int64_t largest = 0;
  for (NodeId source = id + 1; source-- > 0;) {
    const Node &node = body.nodes[source];
    if (!isNeeded[source])
      continue;
    for (NodeId operand : node.operands)
      isNeeded[operand] = true;
    const auto *load = node.as<LoadNode>();
    int64_t bytes = (body.extentOf(node.axes) * byteWidth(node.type)).estimate();
    if (!load || bytes <= largest)
      continue;
    largest = bytes;
    elementBytes = byteWidth(node.type);
    liesAlongDepth = side.empty() || (pitch(load->index, side) > 1 &&
                                      (pitch(load->index, loops.depth) == INT64_MAX ||
                                       pitch(load->index, loops.depth) < pitch(load->index, side)));
  }
}

DepthCut::DepthCut(const Size &depth, const Size &isSplit, const Size &lengthIfSplit)
    : isSplit(isSplit), pieceLength(isSplit == 1 ? lengthIfSplit : max(depth, 1)), pieces(1) {
  if (!isSplit.isConstant())
    pieceLength = max(lengthIfSplit, (1 - isSplit) * depth);
  if (isSplit != 0)
    pieces = max(isSplit * ceilDiv(depth, lengthIfSplit), 1);
}

ProductPlan::ProductPlan(const Body &body, const Schedule &loops)
    : middle(body, loops, loops.middle, operandOf(body, loops, /*isInner=*/false)),
      inner(body, loops, loops.inner, operandOf(body, loops, /*isInner=*/true)),
      outer(body.extentOf(loops.outer)), depth(body.extentOf(loops.depth)) {
  // A fixed side that is short comes first, and then one that may be.
  auto rank = [](const Size &lines) {
    return lines.isConstant() ? lines.constant() * 2 : kMaxThinRows * 2 + 1;
  };
  isInnerThin = rank(inner.lines) < rank(middle.lines);
  isThin = isBelow(rows().lines, kMaxThinRows + 1);
  isShallow = isThin == 1 && depth.isConstant() &&
              depth.constant() <= (columns().liesAlongDepth ? kShallowAlong : kShallowAcross);
  if (isThin != 0)
    tile = chooseThinTile(*this, body.nodes[body.reductions().front()].type);

  Size strips = ceilDiv(outer, tile.items) * ceilDiv(columns().lines, tile.columns);
  thinCut = {depth, both(exceeds(depth, kProductsPerBlock), isBelow(strips, kEnoughThinBlocks)),
             kProductsPerBlock};

  // A square's sums of a leaf are a quarter as large as its operands, so it prefers nodes.
  constexpr int64_t kProductsPerNode = kProductsPerBlock * kChildrenPerNode;
  Size squares = outer * ceilDiv(middle.lines, kTileSide) * ceilDiv(inner.lines, kTileSide);
  Size nodes = floorDiv(depth, kProductsPerNode);
  Size takesNodes = both(exceeds(nodes, 1), exceeds(squares * nodes, kMultiprocessors - 1));
  auto lengthFor = [](const Size &isNode) {
    return max(isNode * kProductsPerNode, kProductsPerBlock);
  };
  // A convolution's windows overlap, so its sums of pieces may far outgrow all that it reads.
  Size sums = ceilDiv(depth, lengthFor(takesNodes)) * results() *
              accumulatorBytes(body.nodes[body.reductions().front()].type);
  Size excess = sums - Traffic(body).read;
  bool areSumsTooMany = excess.isConstant() && excess.constant() > 0;
  Size areFew = areSumsTooMany ? 0 : isBelow(squares, kMultiprocessors);
  squareCut = {depth, both(exceeds(depth, kShortestSplitDepth), areFew), lengthFor(takesNodes)};

  isSplit = both(isThin, thinCut.isSplit) + both(1 - isThin, squareCut.isSplit);
  piecesIfSplit = ceilDiv(depth, lengthFor(both(1 - isThin, takesNodes)));
}

Size ProductPlan::thinBlocks() const {
  return both(isThin, exceeds(rows().lines, 0)) * ceilDiv(outer * thinCut.pieces, tile.items) *
         ceilDiv(columns().lines, tile.columns);
}

Size ProductPlan::squareBlocks() const {
  return exceeds(rows().lines, kMaxThinRows) * outer * squareCut.pieces *
         ceilDiv(middle.lines, kTileSide) * ceilDiv(inner.lines, kTileSide);
}

} // namespace opweld::codegen::cuda
