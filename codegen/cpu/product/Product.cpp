#include "codegen/cpu/product/Product.h"

#include "codegen/cpu/product/VectorSide.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

void emitProduct(Emitter &e, const Tiling &tiling, const ProductPart &part) {
  e.allowUnalignedVectors();
  switch (tiling.form) {
  case Tiling::Form::Packed:
    return emitPacked(e, tiling, part);
  case Tiling::Form::Prepacked:
    return emitPrepacked(e, tiling, part);
  case Tiling::Form::Streamed:
    return emitStreamed(e, tiling, part);
  }
}

void useSums(Emitter &e, const Tiling &tiling, const ProductPart &part, const Span &rows,
             const Span &columns, const Pointer &sums, int64_t pitch) {
  NodeId id = e.body.reductions().front();
  const Span &inner = tiling.isSwapped ? rows : columns;
  // Long vectors put independent chains of arithmetic side by side.
  bool isLong = e.options.isLarge && sums.elementBytes() == 4 && inner.granule % kLongVector == 0 &&
                e.body.nodes.size() <= kMaxNodesForLongVectors &&
                e.body.extentOf(tiling.results.axes).exactDiv(kLongVector);
  auto useLines = [&](const Range &middle, const Pointer &from, int64_t stride) {
    forRange(e.b, middle, 1, [&](const Int &line) {
      Emitter::Scope scope(e);
      e.enter(e.schedule.middle, line);
      auto useVector = [&](const Int &position) {
        Pointer place = from + (line - middle.begin) * stride + position;
        e.define(id, inner.axes.empty() ? place.load() : place.loadVector());
        part.use(line, inner.range.begin + position);
      };
      forRunVectors(e, inner, tiling.results, useVector, isLong ? kLongVector : kLanes);
    });
  };
  if (!tiling.isSwapped)
    return useLines(rows.range, sums, pitch);

  int64_t width = kCacheLine / sums.elementBytes();
  Pointer transposed = e.scratch(width * kGroupRows + kLongVector, sums.elementType());
  forRange(e.b, columns.range, width, [&](const Int &column) {
    forRange(e.b, {0, rows.length()}, e.b.set->registerBytes / sums.elementBytes(),
             [&](const Int &row) {
               transposeCacheLines(e, sums + (row * pitch + column - columns.range.begin),
                                   pitch * sums.elementBytes(), transposed + row, kGroupRows);
             });
    useLines(columns.part(column, width).range, transposed, kGroupRows);
  });
}

Size withTiling(Emitter &e, ProductSetting setting, llvm::function_ref<Size(const Tiling &)> emit) {
  setting.registers = e.b.set->registers;
  setting.registerBytes = e.b.set->registerBytes;
  setting.hasMemoryOperands = e.b.set->hasMemoryOperands;
  Size result;
  for (const auto &choice : chooseTilings(e.body, e.schedule, setting))
    ifPositive(e.b, e.size(choice.second), [&] {
      Emitter::Scope scope(e);
      e.function.withOwnScratch([&] { result += choice.second * emit(choice.first); });
    });
  return result;
}

} // namespace opweld::codegen::cpu
