// The streamed form of a product, for one to a few rows. Its time is that of reading the vector
// side once, so each vector goes from memory to a register and into the sums of all rows.

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/product/Product.h"
#include "codegen/cpu/product/SplatSide.h"
#include "codegen/cpu/product/SumTree.h"
#include "codegen/cpu/product/VectorSide.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// A band of several panels is crossed for this many steps at a time, each a stream through memory.
constexpr int64_t kStepsAcrossBand = 8;

class StreamedProduct {
public:
  StreamedProduct(Emitter &e, const Tiling &tiling, const ProductPart &part);
  void emitBand(const Span &band);

private:
  Values multiply(const Span &panel, bool isWhole, const Span &block, const Range &steps,
                  ValueRange before, const Span &depth);
  void emitBlocks(const Span &band, const Span &depth, const Size &maxDepth, int64_t strands);
  void emitAcrossBand(const Span &band, const Span &block, const Int &number);
  Values zeros() {
    return Values(tiling.tileRows, emitConstant(e.b, e.b.getZeroAttr(element), tiling.panel));
  }
  bool hasWholePanels(const Span &band) const {
    return band.granule % tiling.panel == 0 && e.body.extentOf(band.axes).exactDiv(tiling.panel);
  }

  Emitter &e;
  const Tiling &tiling;
  const ProductPart &part;
  Type element;
  int64_t pitch;
  /// Of each row's sums.
  SmallVector<Int> offsets;
  std::optional<SplatSide> splats;
  SumTree sums;
};

StreamedProduct::StreamedProduct(Emitter &e, const Tiling &tiling, const ProductPart &part)
    : e(e), tiling(tiling), part(part), element(e.body.nodes[e.body.reductions().front()].type),
      pitch(alignUp(tiling.band, kLanes).constant()),
      sums(e, element, (tiling.isSwapped ? kLanes : tiling.tileRows) * pitch + kLongVector,
           ceilDiv(part.maxDepth, kProductsPerBlock)) {
  for (int64_t row = 0; row < tiling.tileRows; ++row)
    offsets.push_back(row * pitch);
  if (tiling.splats)
    splats.emplace(e, tiling, *tiling.splats);
}

/// `before` has the sums of each row, for one strand after the other.
Values StreamedProduct::multiply(const Span &panel, bool isWhole, const Span &block,
                                 const Range &steps, ValueRange before, const Span &depth) {
  auto step = [&](const Int &k, int64_t strand, ValueRange vectors, ValueRange carried) {
    Values after(carried);
    Value *sum = &after[strand * tiling.tileRows];
    if (!splats)
      *sum = multiplyAdd(e.b, element, vectors[0], vectors[1], *sum);
    else
      for (const Pointer &x : splats->elementsAt(part.rows.range.begin, k - block.range.begin)) {
        *sum = multiplyAdd(e.b, element, splat(e.b, x.load()), vectors[0], *sum);
        ++sum;
      }
    return after;
  };
  int64_t strands = std::ssize(before) / tiling.tileRows;
  return VectorSide(e, tiling.vectors, panel, isWhole, tiling.panel, depth, strands)
      .read(steps, before, step);
}

/// The sums of the block wait in memory while the other panels take their steps.
void StreamedProduct::emitAcrossBand(const Span &band, const Span &block, const Int &number) {
  Pointer partial = e.scratch(tiling.tileRows * pitch, registerType(element));
  auto load = [&](const Int &across) {
    Emitter::Scope scope(e);
    e.b.lanes = tiling.panel;
    return llvm::map_to_vector(offsets,
                               [&](const Int &row) { return (partial + across + row).loadVector(); });
  };
  auto store = [&](const Int &across, ValueRange values) {
    for (auto [row, value] : llvm::zip(offsets, values))
      (partial + across + row).store(value);
  };
  Range panels{0, band.length()};
  forRange(e.b, panels, tiling.panel, [&](const Int &across) { store(across, zeros()); });
  forRange(e.b, block.range, kStepsAcrossBand, [&](const Int &step) {
    auto advance = [&](const Int &across, bool isWhole) {
      store(across, multiply(band.part(band.range.begin + across, tiling.panel), isWhole, block,
                             block.part(step, kStepsAcrossBand).range, load(across), part.depth));
    };
    Int rest = hasWholePanels(band) ? 0 : band.length() % tiling.panel;
    forRange(e.b, {0, band.length() - rest}, tiling.panel,
             [&](const Int &across) { advance(across, true); });
    ifPositive(e.b, rest, [&] { advance(band.length() - rest, false); });
  });
  forRange(e.b, panels, tiling.panel,
           [&](const Int &across) { sums.add(number, across, offsets, load(across)); });
}

/// Takes `strands` blocks of `depth` at a time, which has at most `maxDepth` steps.
void StreamedProduct::emitBlocks(const Span &band, const Span &depth, const Size &maxDepth,
                                 int64_t strands) {
  Int count = max(ceilDiv(part.depth.length(), kProductsPerBlock), 1);
  forParts(e.b, depth, strands * kProductsPerBlock, maxDepth, [&](const Span &blocks) {
    Int number = (blocks.range.begin - part.depth.range.begin) / kProductsPerBlock;
    if (splats)
      splats->startBlock(part.rows, blocks);
    if (tiling.band > tiling.panel) {
      emitAcrossBand(band, blocks, number);
      return sums.carry(number, count, {0, tiling.tileRows * pitch});
    }
    Range first = strands == 1 ? blocks.range
                               : Range{blocks.range.begin, blocks.range.begin + kProductsPerBlock};
    Values all = multiply(band, hasWholePanels(band), blocks, first,
                          Values(strands * tiling.tileRows, zeros().front()), depth);
    for (int64_t strand = 0; strand < strands; ++strand) {
      sums.add(number + strand, 0, offsets,
               ValueRange(all).slice(strand * tiling.tileRows, tiling.tileRows));
      sums.carry(number + strand, count, {0, tiling.tileRows * pitch});
    }
  });
}

void StreamedProduct::emitBand(const Span &band) {
  if (tiling.strands == 1) {
    emitBlocks(band, part.depth, part.maxDepth, 1);
  } else {
    const auto &[axes, range, granule] = part.depth;
    int64_t steps = tiling.strands * kProductsPerBlock;
    Int border = range.end - part.depth.length() % steps;
    ifPositive(e.b, border - range.begin, [&] {
      emitBlocks(band, {axes, {range.begin, border}, granule}, part.maxDepth, tiling.strands);
    });
    ifPositive(e.b, range.end - border,
               [&] { emitBlocks(band, {axes, {border, range.end}, granule}, part.maxDepth, 1); });
  }
  useSums(e, tiling, part, part.rows, band, sums.root(), pitch);
}

} // namespace

void emitStreamed(Emitter &e, const Tiling &tiling, const ProductPart &part) {
  StreamedProduct product(e, tiling, part);
  forRange(e.b, part.columns.range, tiling.band,
           [&](const Int &column) { product.emitBand(part.columns.part(column, tiling.band)); });
}

} // namespace opweld::codegen::cpu
