// The streamed form of a product, for one to a few rows. Its time is that of reading the vector
// side once, so each vector goes from memory to a register and into the sums of all rows.

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/product/Product.h"
#include "codegen/cpu/product/SplatSide.h"
#include "codegen/cpu/product/TileSums.h"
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
  Values multiply(const Span &panel, bool isWhole, const Span &depth, const Range &steps,
                  ValueRange before);
  Values addProducts(const Int &step, int64_t strand, ValueRange vectors, ValueRange before);
  void emitBlocks(const Span &band);
  void emitStrands(const Span &band);
  void addBlock(const Int &number, ValueRange values);
  void emitAcrossBand(const Span &band, const Span &block, const Int &number);
  Values zeros() {
    return Values(tiling.tileRows, emitConstant(e.b, e.b.getZeroAttr(element), tiling.panel));
  }
  bool hasWholePanels(const Span &band) const { return band.isMadeOf(e.body, tiling.panel); }

  Emitter &e;
  const Tiling &tiling;
  const ProductPart &part;
  Type element;
  int64_t pitch;
  /// Of each row's sums.
  SmallVector<Int> offsets;
  std::optional<SplatSide> splats;
  TileSums sums;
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
Values StreamedProduct::addProducts(const Int &step, int64_t strand, ValueRange vectors,
                                    ValueRange before) {
  if (!splats)
    return {multiplyAdd(e.b, element, vectors[0], vectors[1], before[0])};
  Values after(before);
  for (auto [x, sum] : llvm::zip(splats->elementsAt(part.rows.range.begin, step),
                                 llvm::drop_begin(after, strand * tiling.tileRows)))
    sum = multiplyAdd(e.b, element, splat(e.b, x.load()), vectors[0], sum);
  return after;
}

Values StreamedProduct::multiply(const Span &panel, bool isWhole, const Span &depth,
                                 const Range &steps, ValueRange before) {
  return VectorSide(e, tiling.vectors, panel, isWhole, tiling.panel, depth)
      .read(steps, before, std::bind_front(&StreamedProduct::addProducts, this));
}

/// The sums of the block wait in memory while the other panels take their steps.
void StreamedProduct::emitAcrossBand(const Span &band, const Span &block, const Int &number) {
  Pointer partial = e.scratch(tiling.tileRows * pitch, registerType(element));
  auto load = [&](const Int &across) {
    Emitter::Scope scope(e);
    e.b.lanes = tiling.panel;
    return llvm::map_to_vector(
        offsets, [&](const Int &row) { return (partial + across + row).loadVector(); });
  };
  auto store = [&](const Int &across, ValueRange values) {
    for (auto [row, value] : llvm::zip(offsets, values))
      (partial + across + row).store(value);
  };
  Range panels{0, band.length()};
  forRange(e.b, panels, tiling.panel, [&](const Int &across) { store(across, zeros()); });
  forRange(e.b, block.range, kStepsAcrossBand, [&](const Int &step) {
    auto advance = [&](const Int &across, bool isWhole) {
      store(across, multiply(band.part(band.range.begin + across, tiling.panel), isWhole,
                             part.depth, block.part(step, kStepsAcrossBand).range, load(across)));
    };
    Int rest = hasWholePanels(band) ? 0 : band.length() % tiling.panel;
    forRange(e.b, {0, band.length() - rest}, tiling.panel,
             [&](const Int &across) { advance(across, true); });
    ifPositive(e.b, rest, [&] { advance(band.length() - rest, false); });
  });
  forRange(e.b, panels, tiling.panel,
           [&](const Int &across) { sums.add(number, across, offsets, load(across)); });
}

void StreamedProduct::addBlock(const Int &number, ValueRange values) {
  if (!values.empty())
    sums.add(number, 0, offsets, values);
  sums.carry(number, max(ceilDiv(part.depth.length(), kProductsPerBlock), 1),
             {0, tiling.tileRows * pitch});
}

void StreamedProduct::emitBlocks(const Span &band) {
  forParts(e.b, part.depth, kProductsPerBlock, part.maxDepth, [&](const Span &block) {
    Int number = (block.range.begin - part.depth.range.begin) / kProductsPerBlock;
    if (splats)
      splats->startBlock(part.rows, block);
    if (tiling.band == tiling.panel)
      return addBlock(number,
                      multiply(band, hasWholePanels(band), part.depth, block.range, zeros()));
    emitAcrossBand(band, block, number);
    addBlock(number, {});
  });
}

/// Sums several whole blocks side by side, or one of any length, and then the steps that are left.
void StreamedProduct::emitStrands(const Span &band) {
  const Span &depth = part.depth;
  int64_t strands = tiling.strands;
  int64_t multiple = strands > 1 ? kProductsPerBlock : tiling.stepsPerLine;
  bool isExact = e.body.extentOf(depth.axes).exactDiv(multiple).has_value();
  Int border = isExact ? depth.range.end : depth.range.end - depth.length() % multiple;
  Int number = (border - depth.range.begin) / kProductsPerBlock;
  // The sums of a last block that the rest is to complete.
  Values open = forRange(
      e.b, {depth.range.begin, border}, tiling.stepsAtOnce(), zeros(),
      [&](const Int &first, ValueRange) {
        Range steps{first, min(first + tiling.stepsAtOnce(), border)};
        splats->startBlock(part.rows, {depth.axes, steps, multiple});
        // A strand past the end repeats the last block.
        SmallVector<Int> starts{first};
        for (int64_t strand = 1; strand < strands; ++strand)
          starts.push_back(min(first + strand * kProductsPerBlock, border - kProductsPerBlock));
        Values all = VectorSide(e, tiling.vectors, band, hasWholePanels(band), tiling.panel, depth)
                         .readStrands(starts, min(steps.end - first, kProductsPerBlock),
                                      Values(strands * tiling.tileRows, zeros().front()),
                                      std::bind_front(&StreamedProduct::addProducts, this));
        Values last = zeros();
        for (int64_t strand = 0; strand < strands; ++strand) {
          Int end = first + (strand + 1) * kProductsPerBlock;
          ValueRange ofBlock = ValueRange(all).slice(strand * tiling.tileRows, tiling.tileRows);
          last = ifPositive(e.b, border - end + 1, strands == 1 ? ofBlock : ValueRange(last), [&] {
            addBlock((end - depth.range.begin) / kProductsPerBlock - 1, ofBlock);
            return zeros();
          });
        }
        return last;
      });
  ifPositive(e.b, depth.length() % kProductsPerBlock + (1 - min(depth.length(), 1)), [&] {
    Span rest{depth.axes, {border, depth.range.end}, multiple};
    if (!isExact) {
      splats->startBlock(part.rows, rest);
      open = multiply(band, hasWholePanels(band), rest, rest.range, open);
    }
    addBlock(number, open);
  });
}

void StreamedProduct::emitBand(const Span &band) {
  if (tiling.strands > 0)
    emitStrands(band);
  else
    emitBlocks(band);
  useSums(e, tiling, part, part.rows, band, sums.root(), pitch);
}

} // namespace

void emitStreamed(Emitter &e, const Tiling &tiling, const ProductPart &part) {
  StreamedProduct product(e, tiling, part);
  forRange(e.b, part.columns.range, tiling.band,
           [&](const Int &column) { product.emitBand(part.columns.part(column, tiling.band)); });
}

} // namespace opweld::codegen::cpu
