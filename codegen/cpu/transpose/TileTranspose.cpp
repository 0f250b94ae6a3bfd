#include "codegen/cpu/transpose/TileTranspose.h"

#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/transpose/Transposition.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Shorter runs of a result would not pay for starting a row of a large tile.
constexpr int64_t kMinTileRowBytes = 512;

/// About `usual`, so that the pieces of `extent` are alike. A small last tile would prefetch only
/// part of the next.
Size evenSide(const Size &extent, const Size &usual) {
  return min(extent, alignUp(ceilDiv(extent, max(floorDiv(extent + floorDiv(usual, 2), usual), 1)),
                             kLongVector));
}

bool hasSmallTiles(const Emitter &e) {
  auto isWhole = [&](const AxisList &axes) {
    return e.body.extentOf(axes).exactDiv(kLongVector).has_value();
  };
  return !e.options.isLarge ||
         (e.options.streams == 0 && isWhole(e.schedule.middle) && isWhole(e.schedule.inner));
}

/// The size of the narrowest element that goes through the tile.
int64_t transposedBytes(const Emitter &e) {
  int64_t bytes = sizeof(float);
  forEachAccess(e.body, e.body.allAxes(), [&](const Index &index, Type element) {
    if (isTransposed(e.body, e.schedule, index))
      bytes = std::min(bytes, byteWidth(element));
  });
  return bytes;
}

/// How far apart a load's runs along the middle loop are, or 0 if that differs.
Int strideOfRuns(Emitter &e, NodeId load) {
  SmallVector<Digit, 2> digits =
      digitsOf(e.body, e.body.nodes[load].as<LoadNode>()->index, e.schedule.inner);
  return digits.size() == 1 ? e.size(digits.front().stride) : 0;
}

} // namespace

/// A tile that has all rows reads whole runs of its source, so it may be twice as high.
Size tileHeight(const Emitter &e) {
  Size rows = e.body.extentOf(e.schedule.middle);
  if (hasSmallTiles(e))
    return evenSide(rows, kSmallTileSide);
  Size isCut = exceeds(rows, 2 * kTileRows);
  return evenSide(rows, (2 - isCut) * kTileRows);
}

/// A tile of few rows is that much wider.
Size tileWidth(const Emitter &e, const Size &height) {
  Size columns = e.body.extentOf(e.schedule.inner);
  if (hasSmallTiles(e))
    return evenSide(columns, floorDiv(kSmallTileSide * kSmallTileSide, height));
  Size width = min(floorDiv(e.options.core.tileElements, height), 2 * kElementsPerTask);
  return evenSide(columns, max(width, kMinTileRowBytes / transposedBytes(e)));
}

int64_t minPieceLength(const Emitter &e, const AxisList &axes, const Size &side) {
  Size extent = e.body.extentOf(axes);
  if (extent.isConstant() && side.isConstant())
    return (extent.constant() - 1) % side.constant() + 1;
  return extent.exactDiv(kLanes) ? kLanes : 1;
}

void transposeLoad(Emitter &e, NodeId id, const TileView &tile, const TilePrefetcher &prefetcher,
                   const Pointer &to, const Int &stride) {
  const Range &rows = tile.rows;
  const Range &columns = tile.columns;
  auto inTensor = [&](const Int &k) {
    return e.addressOfLoad(
        id, {{e.schedule.middle, rows.begin}, {e.schedule.inner, columns.begin + k}});
  };
  const Node &node = e.body.nodes[id];
  SmallVector<Digit, 2> digits = digitsOf(e.body, node.as<LoadNode>()->index, e.schedule.inner);
  Size step = digits.front().stride * byteWidth(node.type);
  Int height = rows.end - rows.begin;
  Int width = columns.end - columns.begin;
  auto inTile = [&](const Int &j) { return to + j * stride; };
  auto prefetch = [&](const Int &position, int64_t count) {
    prefetcher.whileTransposing(id, position, count);
  };
  // Only the side that a run-time size can make both short and packed gets code for that.
  bool isPacked = stride.get(e.b) == width.get(e.b);
  emitTransposition(e, {.from = {width, inTensor, tile.minColumns, strideOfRuns(e, id), isPacked},
                        .to = {height, inTile, tile.minRows, stride, !isPacked},
                        .mayOverrun = true,
                        .hasSpareLines = true,
                        .progress = prefetch,
                        .linesShareCacheSets = step.exactDiv(kCacheSetPeriod / 2).has_value()});
}

TilePrefetcher::TilePrefetcher(Emitter &e, const Size &height, const Size &width, Int outer,
                               Int row, Int column)
    : e(e), divisor(e, height), height(e.size(height)), elements(e.size(height * width)),
      outer(outer), row(row), column(column) {}

void TilePrefetcher::prefetch(NodeId load, const Int &position, int64_t count) const {
  if (!e.options.prefetches)
    return;
  auto at = [&](const Int &down, const Int &across) {
    return e.addressOfLoad(load, {{e.schedule.outer, outer},
                                  {e.schedule.middle, row + down},
                                  {e.schedule.inner, column + across}});
  };
  Int stride = strideOfRuns(e, load);
  Int run = divisor.quotient(position);
  // The first form leaves less to be computed in the loops.
  (stride.is(0) ? at(position - run * height, run) : at(0, 0) + position + run * (stride - height))
      .prefetch(count);
}

} // namespace opweld::codegen::cpu
