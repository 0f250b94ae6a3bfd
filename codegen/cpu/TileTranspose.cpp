#include "codegen/cpu/TileTranspose.h"

#include "codegen/cpu/Transposition.h"
#include "codegen/cpu/Tuning.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

/// How far apart a load's runs along the middle loop are, or 0 if that differs.
static Int strideOfRuns(Emitter &e, NodeId load) {
  SmallVector<Digit, 2> digits =
      digitsOf(e.body, e.body.nodes[load].as<LoadNode>()->index, e.schedule.inner);
  return digits.size() == 1 ? e.size(digits.front().stride) : 0;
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
