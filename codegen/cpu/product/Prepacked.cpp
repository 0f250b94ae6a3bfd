// The prepacked form of a product, for many rows and weights that lie in panels:
//
//   for each group of rows, and each band of columns
//     for each block of the depth                  the group's splat side stays in the second cache
//       for each panel                             it stays in the first, while the next arrives
//         for each tile of rows: multiply in registers, and add to the sums
//     run the consumers on the sums
//
// A shallow product's few consumers run on each tile instead, while it is in registers.

#include "codegen/common/Elementwise.h"
#include "codegen/common/OpCost.h"
#include "codegen/cpu/product/Product.h"
#include "codegen/cpu/product/RegisterTile.h"
#include "codegen/cpu/product/VectorSide.h"
#include "codegen/cpu/vectors/Shuffles.h"

#include <numeric>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// The first tiles each fetch a share of the next panel.
constexpr int64_t kFetchingTiles = 2;
/// Consumers that run on a tile are emitted for each of its rows, so they must be few instructions.
constexpr int64_t kMaxInstructionsOnTile = 12;
/// A deeper product gains more by writing whole rows.
constexpr int64_t kMaxDepthOnTile = 192;

bool usesTiles(const Emitter &e, const Tiling &tiling, const ProductPart &part) {
  const Body &body = e.body;
  Size columns = body.extentOf(tiling.columnAxes);
  if (tiling.isSwapped || e.schedule.hasCombiningStep() ||
      tiling.results.axes != tiling.columnAxes ||
      !(kMaxDepthOnTile - part.maxDepth).isNonNegative() ||
      !(columns.exactDiv(tiling.panel) || (columns - tiling.lastPanel).exactDiv(tiling.panel)))
    return false;
  int64_t instructions = 0;
  for (NodeId id :
       nodesUnder(body, body.valuesOf(body.storesOver(body.nodes[body.reductions().front()].axes))))
    instructions += body.nodes[id].as<MapNode>() ? instructionsOf(body, body.nodes[id]) : 0;
  return instructions <= kMaxInstructionsOnTile;
}

class PrepackedProduct {
public:
  PrepackedProduct(Emitter &e, const Tiling &tiling, const ProductPart &part);
  void emitBand(const Span &group, const Span &band);

private:
  Int rowsInTallTiles(const Int &rows) const;
  void emitPanel(const Span &group, const Span &band, const Span &block, const Int &column,
                 int64_t width);
  void useTile(const Span &group, const Int &first, int64_t rows, const Int &column, int64_t width,
               ValueRange registers);
  Int numberOf(const Span &block) const {
    return blocks.is(1) ? 0 : (block.range.begin - part.depth.range.begin) / kProductsPerBlock;
  }

  Emitter &e;
  const Tiling &tiling;
  const ProductPart &part;
  const VectorReading &reading;
  Type element;
  int64_t pitch;
  SplatSide splats;
  TileSums sums;
  /// A sum without products still has a block, which gives 0.
  Int blocks;
  /// For a block of a panel, unless the weights are multiplied as they lie.
  std::optional<Pointer> widened;
  bool isUsedByTiles = usesTiles(e, tiling, part);
};

PrepackedProduct::PrepackedProduct(Emitter &e, const Tiling &tiling, const ProductPart &part)
    : e(e), tiling(tiling), part(part), reading(tiling.vectors.front()),
      element(e.body.nodes[e.body.reductions().front()].type), pitch(tiling.band + kLanes),
      splats(e, tiling, *tiling.splats),
      sums(e, element, (tiling.maxRows + tiling.tileRows) * pitch + kLongVector,
           ceilDiv(part.maxDepth, kProductsPerBlock)),
      blocks(max(ceilDiv(part.depth.length(), kProductsPerBlock), 1)) {
  if (!reading.isPlainPanel())
    widened = e.scratch((kProductsPerBlock + 1) * tiling.panel + kLanes, registerType(element));
}

/// The rest go in short tiles, so that hardly a row is multiplied for nothing: 32 = 4·6 + 2·4.
Int PrepackedProduct::rowsInTallTiles(const Int &rows) const {
  int64_t tall = tiling.tileRows;
  Int tiles = (rows + (tall - kShortTileRows - 1)) / tall;
  Int rest = rows - tiles * tall;
  Int fitsTwoShort = isPositive(min(rest, 2 * kShortTileRows + 1 - tall - rest));
  return max(tiles - fitsTwoShort, 0) * tall;
}

void PrepackedProduct::useTile(const Span &group, const Int &first, int64_t rows, const Int &column,
                               int64_t width, ValueRange registers) {
  size_t perRow = registers.size() / rows;
  for (int64_t row = 0; row < rows; ++row)
    ifPositive(e.b, row == 0 ? 1 : group.range.end - first - row, [&] {
      Emitter::Scope scope(e);
      e.b.lanes = width;
      e.enter(group.axes, first + row);
      e.enterVector(column, std::nullopt);
      // As the root of a tree with one leaf, which turns -0 into +0.
      Value zeros = emitConstant(e.b, e.b.getZeroAttr(element), width);
      Value leaf = concatenate(e.b, registers.slice(row * perRow, perRow));
      e.define(e.body.reductions().front(),
               emitMap(e.b, MapKind::Add, {zeros, leaf}, element, element));
      part.use(first + row, column);
    });
}

void PrepackedProduct::emitPanel(const Span &group, const Span &band, const Span &block,
                                 const Int &column, int64_t width) {
  const AxisList &depth = part.depth.axes;
  const PanelLoad &main = reading.panels.front();
  PanelReader weights(e, main, {band.axes, column}, width, depth);
  if (widened) {
    Span panel = band.part(column, tiling.panel);
    VectorSide(e, reading, panel, panel.isMadeOf(e.body, width), width, block)
        .copyTo(*widened, width);
  }

  // After a band's last panel comes its next block, and after its last block the next band.
  Int staysInBlock = isPositive(band.range.end - column - tiling.panel);
  Int staysInBand = max(staysInBlock, min(part.depth.range.end - block.range.end, 1));
  Int nextColumn = column + tiling.panel;
  nextColumn = nextColumn + (staysInBand - staysInBlock) * (band.range.begin - nextColumn);
  Int nextStep = staysInBlock * block.range.begin + (staysInBand - staysInBlock) * block.range.end +
                 (1 - staysInBand) * part.depth.range.begin;
  PanelReader next(
      e, main,
      {band.axes, nextColumn % alignUp(e.body.extentOf(band.axes), tiling.panel).constant()}, width,
      depth);
  int64_t fetchedPerStep = kPanelWidth / kFetchingTiles / main.repeats;

  auto emitTile = [&](const Int &down, int64_t rows) {
    ifPositive(e.b, numberOf(block) + 2 - blocks,
               [&] { prefetchForConsumers(e, tiling, group, down, column); });
    Int share = min(down / tiling.tileRows, kFetchingTiles - 1);
    Int fetched = next.offsetOf(nextStep) + share * block.length() * fetchedPerStep;
    RegisterTile tile(e, rows, width);
    auto vectors = [&](const Int &run, const Int &k, int64_t member) {
      if (member * fetchedPerStep * next.elementBytes() % kCacheLine == 0)
        next.prefetch(fetched + run * fetchedPerStep + k * fetchedPerStep +
                      member * fetchedPerStep);
      if (!widened)
        return weights.vectorsAt(weights.offsetOf(block.range.begin + run) + weights.offsetOf(k) +
                                     member * kPanelWidth,
                                 tile.lanes());
      return tile.loadStep(*widened + run * width + k * width, member * width);
    };
    Values leaves = tile.multiply(splats, group.range.begin + down, e.options.isLarge, {}, vectors);
    if (isUsedByTiles)
      return useTile(group, group.range.begin + down, rows, column, width, leaves);
    tile.addTo(sums, numberOf(block), down * pitch + (column - band.range.begin), pitch, leaves);
  };
  bool hasShortTiles =
      tiling.hasShortTiles && (width == tiling.panel || tiling.band == tiling.panel);
  Int border = hasShortTiles ? rowsInTallTiles(group.length()) : group.length();
  forRange(e.b, {0, border}, tiling.tileRows,
           [&](const Int &down) { emitTile(down, tiling.tileRows); });
  if (hasShortTiles)
    forRange(e.b, {border, group.length()}, kShortTileRows,
             [&](const Int &down) { emitTile(down, kShortTileRows); });
}

void PrepackedProduct::emitBand(const Span &group, const Span &band) {
  forParts(e.b, part.depth, kProductsPerBlock, part.maxDepth, [&](const Span &block) {
    splats.startChunk(block);
    splats.startBlock(group, block);
    forRange(e.b, band.range, tiling.panel, [&](const Int &column) {
      Int isWide =
          tiling.lastPanel == tiling.panel ? 1 : band.range.end - column - tiling.lastPanel;
      ifPositive(
          e.b, isWide, [&] { emitPanel(group, band, block, column, tiling.panel); },
          [&] { emitPanel(group, band, block, column, tiling.lastPanel); });
    });
    sums.carry(numberOf(block), blocks, {0, group.length() * pitch});
  });
  if (!isUsedByTiles)
    useSums(e, tiling, part, group, band, sums.root(), pitch);
}

} // namespace

void emitPrepacked(Emitter &e, const Tiling &tiling, const ProductPart &part) {
  PrepackedProduct product(e, tiling, part);
  Int rows = part.rows.length();
  Int count = ceilDiv(rows, tiling.maxRows);
  int64_t granule = tiling.groupGranule();
  Int even = ceilDiv(ceilDiv(rows, count), granule) * granule;
  forRange(e.b, {0, count}, 1, [&](const Int &number) {
    Range own = Range::piece(number, even, rows);
    Span group{part.rows.axes,
               {part.rows.range.begin + own.begin, part.rows.range.begin + own.end},
               std::gcd(part.rows.granule, granule)};
    forRange(e.b, part.columns.range, tiling.band, [&](const Int &column) {
      product.emitBand(group, part.columns.part(column, tiling.band));
    });
  });
}

} // namespace opweld::codegen::cpu
