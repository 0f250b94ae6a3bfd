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
                  ValueRange before);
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

Values StreamedProduct::multiply(const Span &panel, bool isWhole, const Span &block,
                                 const Range &steps, ValueRange before) {
  VectorSide side(e, tiling.vectors, panel, isWhole, tiling.panel, part.depth);
  return side.read(steps, before, [&](const Int &step, ValueRange vectors, ValueRange carried) {
    if (!splats)
      return Values{multiplyAdd(e.b, element, vectors[0], vectors[1], carried[0])};
    Values after;
    for (const Pointer &x : splats->elementsAt(part.rows.range.begin, step - block.range.begin))
      after.push_back(
          multiplyAdd(e.b, element, splat(e.b, x.load()), vectors[0], carried[after.size()]));
    return after;
  });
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
                             block.part(step, kStepsAcrossBand).range, load(across)));
    };
    Int rest = hasWholePanels(band) ? 0 : band.length() % tiling.panel;
    forRange(e.b, {0, band.length() - rest}, tiling.panel,
             [&](const Int &across) { advance(across, true); });
    ifPositive(e.b, rest, [&] { advance(band.length() - rest, false); });
  });
  forRange(e.b, panels, tiling.panel,
           [&](const Int &across) { sums.add(number, across, offsets, load(across)); });
}

void StreamedProduct::emitBand(const Span &band) {
  Int blocks = max(ceilDiv(part.depth.length(), kProductsPerBlock), 1);
  forParts(e.b, part.depth, kProductsPerBlock, part.maxDepth, [&](const Span &block) {
    Int number = (block.range.begin - part.depth.range.begin) / kProductsPerBlock;
    if (splats)
      splats->startBlock(part.rows, block);
    if (tiling.band > tiling.panel)
      emitAcrossBand(band, block, number);
    else
      sums.add(number, 0, offsets,
               multiply(band, hasWholePanels(band), block, block.range, zeros()));
    sums.carry(number, blocks, {0, tiling.tileRows * pitch});
  });
  useSums(e, tiling, part, part.rows, band, sums.root(), pitch);
}

} // namespace

void emitStreamed(Emitter &e, const Tiling &tiling, const ProductPart &part) {
  StreamedProduct product(e, tiling, part);
  forRange(e.b, part.columns.range, tiling.band,
           [&](const Int &column) { product.emitBand(part.columns.part(column, tiling.band)); });
}

} // namespace opweld::codegen::cpu
