// The packed form of a product, for many rows:
//
//   for each band of columns, and each chunk of the depth
//     pack the vector side                         it stays in the second cache
//     for each group of rows
//       for each block of the chunk
//         for each tile of rows                    its splat side stays in the first cache
//           for each panel: multiply in registers, and add to the sums
//       after the last chunk: run the consumers on the group's sums

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/product/Product.h"
#include "codegen/cpu/product/RegisterTile.h"
#include "codegen/cpu/product/VectorSide.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

PackedLayout reservePanels(Emitter &e, const Tiling &tiling, const Size &maxDepth, Type element) {
  int64_t steps = maxDepth.isConstant() ? min(alignUp(maxDepth, kLanes), tiling.chunk).constant()
                                        : tiling.chunk;
  // The padding keeps neighbouring panels, or steps, in different cache sets.
  int64_t pitch = tiling.band + kLanes;
  Pointer start = e.scratch((steps + kLanes) * pitch, element);
  const VectorReading &reading = tiling.vectors.front();
  if (reading.transposed.empty() && reading.runs.axes != tiling.columnAxes)
    return {start, tiling.panel, pitch, tiling.panel};
  return {start, tiling.panel, tiling.panel, steps * tiling.panel + kLanes};
}

class PackedProduct {
public:
  PackedProduct(Emitter &e, const Tiling &tiling, const ProductPart &part);
  void emit();

private:
  void emitChunk(const Span &rows, const Span &band, const Span &chunk);
  void emitBlock(const Span &group, const Span &band, const Span &chunk, const Span &block,
                 const Int &offset);
  void emitTile(const Int &row, const Pointer &panel, int64_t width, ArrayRef<Pointer> ahead,
                const Int &number, const Int &offset);
  Int isLive(const Int &row, int64_t count) const;

  Emitter &e;
  const Tiling &tiling;
  const ProductPart &part;
  Type element;
  bool hasOneChunk;
  int64_t groupRows, pitch;
  PackedLayout panels;
  SplatSide splats;
  TileSums sums;
  /// A sum without products still has a block, which gives 0.
  Int blocks;
  /// The rows of the current chunk that are not skipped.
  Range live;
};

PackedProduct::PackedProduct(Emitter &e, const Tiling &tiling, const ProductPart &part)
    : e(e), tiling(tiling), part(part), element(e.body.nodes[e.body.reductions().front()].type),
      hasOneChunk((tiling.chunk - part.maxDepth).isNonNegative()), groupRows(tiling.groupRows()),
      pitch(tiling.band + kLanes),
      panels(reservePanels(e, tiling, part.maxDepth, registerType(element))),
      splats(e, tiling, *tiling.splats),
      sums(e, element, (hasOneChunk ? groupRows : tiling.maxRows) * pitch + kLongVector,
           ceilDiv(part.maxDepth, kProductsPerBlock)),
      blocks(max(ceilDiv(part.depth.length(), kProductsPerBlock), 1)) {}

/// Positive if some of `count` rows from `row` on are to be multiplied.
Int PackedProduct::isLive(const Int &row, int64_t count) const {
  return part.skipping == Skipping::None ? 1 : min(live.end, row + count) - max(live.begin, row);
}

/// Adds the block `number` of a tile to its sums at `offset`.
void PackedProduct::emitTile(const Int &row, const Pointer &panel, int64_t width,
                             ArrayRef<Pointer> ahead, const Int &number, const Int &offset) {
  RegisterTile tile(e, tiling.tileRows, width);
  auto vectors = [&](const Int &run, const Int &k, int64_t member) {
    return tile.loadStep(panel + run * panels.stepStride + k * panels.stepStride,
                         member * panels.stepStride);
  };
  // A narrower last panel takes too little of the time to be worth more code.
  bool unrolls = e.options.isLarge && (width == tiling.panel || tiling.band == tiling.panel);
  tile.addTo(sums, number, offset, pitch,
             ifPositive(e.b, isLive(row, tiling.tileRows), tile.zeros(),
                        [&] { return tile.multiply(splats, row, unrolls, ahead, vectors); }));
}

/// The group's sums start at `offset`.
void PackedProduct::emitBlock(const Span &group, const Span &band, const Span &chunk,
                              const Span &block, const Int &offset) {
  Int number = blocks.is(1) ? 0 : (block.range.begin - part.depth.range.begin) / kProductsPerBlock;
  Int hasMore = blocks.is(1) ? 0 : min(chunk.range.end - block.range.end, 1);
  Int nextRow = group.range.begin + (1 - hasMore) * groupRows;
  Int nextStep = chunk.range.begin + hasMore * (block.range.end - chunk.range.begin);
  int64_t panelsInBand = tiling.band / tiling.panel;
  int64_t tilesInGroup = llvm::divideCeilSigned(groupRows, tiling.tileRows);

  auto emitAt = [&](const Int &down, const Int &across) {
    Int row = group.range.begin + down;
    ifPositive(e.b, number + 2 - blocks,
               [&] { prefetchForConsumers(e, tiling, group, down, band.range.begin + across); });
    SmallVector<Pointer> ahead = splats.prefetch(
        nextRow, groupRows, nextStep, down / tiling.tileRows * panelsInBand + across / tiling.panel,
        tilesInGroup * panelsInBand);
    auto emitFor = [&](int64_t width) {
      emitTile(row, panels.at(block.range.begin - chunk.range.begin, across), width, ahead, number,
               offset + down * pitch + across);
    };
    Int isWide = tiling.lastPanel == tiling.panel ? 1 : band.length() - across - tiling.lastPanel;
    ifPositive(e.b, isWide, [&] { emitFor(tiling.panel); }, [&] { emitFor(tiling.lastPanel); });
  };
  Int multiplies = isLive(group.range.begin, groupRows);
  splats.startBlock(group, block, multiplies);
  // A skipped block still starts its node with zeros.
  Int adds = multiplies.known() ? 1 : max(multiplies, 1 - number % kChildrenPerNode);
  Int rows = groupRows == tiling.tileRows ? groupRows : group.length();
  ifPositive(e.b, adds, [&] {
    forRange(e.b, {0, rows}, tiling.tileRows, [&](const Int &down) {
      forRange(e.b, {0, band.length()}, tiling.panel,
               [&](const Int &across) { emitAt(down, across); });
    });
  });
  sums.carry(number, blocks, {offset, offset + group.length() * pitch});
}

void PackedProduct::emitChunk(const Span &rows, const Span &band, const Span &chunk) {
  ifPositive(e.b, part.skipping == Skipping::None ? 1 : live.end - live.begin,
             [&] { pack(e, tiling.vectors.front(), band, chunk, panels); });
  splats.startChunk(chunk);
  forRange(e.b, rows.range, groupRows, [&](const Int &row) {
    Span group = rows.part(row, groupRows);
    Int offset = hasOneChunk ? 0 : (row - rows.range.begin) * pitch;
    forParts(e.b, chunk, kProductsPerBlock, part.maxDepth,
             [&](const Span &block) { emitBlock(group, band, chunk, block, offset); });
    ifPositive(e.b, hasOneChunk ? 1 : chunk.range.end - part.depth.range.end + 1,
               [&] { useSums(e, tiling, part, group, band, sums.root() + offset, pitch); });
  });
}

void PackedProduct::emit() {
  bool masksResults = part.skipping == Skipping::MaskedResults;
  Int mayMask = masksResults ? isModerate(e, part.rows, part.depth) : 0;
  auto emitRows = [&](const Span &rows, const Span &band) {
    if (masksResults) {
      Range rest = rowsToMultiply(e, part.skipping, rows, band, part.depth);
      live = {mayMask * rest.begin, max(rest.end, (1 - mayMask) * rows.range.end)};
    }
    forParts(e.b, part.depth, tiling.chunk, part.maxDepth, [&](const Span &chunk) {
      if (part.skipping == Skipping::ZeroRows)
        live = rowsToMultiply(e, part.skipping, rows, band, chunk);
      emitChunk(rows, band, chunk);
    });
  };
  forRange(e.b, part.columns.range, tiling.band, [&](const Int &column) {
    Span band = part.columns.part(column, tiling.band);
    if (hasOneChunk)
      return emitRows(part.rows, band);
    forRange(e.b, part.rows.range, tiling.maxRows,
             [&](const Int &row) { emitRows(part.rows.part(row, tiling.maxRows), band); });
  });
}

} // namespace

void emitPacked(Emitter &e, const Tiling &tiling, const ProductPart &part) {
  PackedProduct(e, tiling, part).emit();
}

} // namespace opweld::codegen::cpu
