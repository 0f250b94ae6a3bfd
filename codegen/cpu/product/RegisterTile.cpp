#include "codegen/cpu/product/RegisterTile.h"

#include "codegen/common/Elementwise.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

RegisterTile::RegisterTile(Emitter &e, int64_t rows, int64_t width)
    : e(e), element(e.body.nodes[e.body.reductions().front()].type), rows(rows), width(width) {}

Values RegisterTile::zeros() const {
  return Values(rows * width / lanes(), emitConstant(e.b, e.b.getZeroAttr(element), lanes()));
}

Values RegisterTile::loadStep(const Pointer &start, int64_t offset) const {
  Values registers;
  for (int64_t lane = 0; lane < width; lane += lanes())
    registers.push_back((start + (offset + lane)).loadVector());
  return registers;
}

Values RegisterTile::multiply(SplatSide &splats, const Int &row, bool unrolls,
                              ArrayRef<Pointer> ahead, Vectors vectors) const {
  Emitter::Scope scope(e);
  e.b.lanes = lanes();
  auto step = [&](const Int &run, const Int &k, int64_t member, ArrayRef<Pointer> elements,
                  ValueRange before) {
    Values registers = vectors(run, k, member);
    Values after(before), factors(elements.size());
    // Only one side can stay in registers while the other goes by. Without memory operands it is
    // the splats, each of whose registers then serves several steps.
    bool isByRows = e.b.set->hasMemoryOperands;
    for (size_t turn = 0; turn < after.size(); ++turn) {
      size_t line = isByRows ? turn / registers.size() : turn % elements.size();
      size_t column = isByRows ? turn % registers.size() : turn / elements.size();
      if (!factors[line])
        factors[line] = splat(e.b, elements[line].load());
      Value &sum = after[line * registers.size() + column];
      sum = multiplyAdd(e.b, element, factors[line], registers[column], sum);
    }
    return after;
  };
  return splats.forSteps(row, rows, unrolls, ahead, zeros(), step);
}

void RegisterTile::addTo(const TileSums &sums, const Int &number, const Int &offset, int64_t pitch,
                         ValueRange values) const {
  SmallVector<Int> offsets;
  for (int64_t line = 0; line < rows; ++line)
    for (int64_t lane = 0; lane < width; lane += lanes())
      offsets.push_back(line * pitch + lane);
  sums.add(number, offset, offsets, values);
}

void prefetchForConsumers(Emitter &e, const Tiling &tiling, const Span &group, const Int &down,
                          const Int &column) {
  if (e.schedule.hasCombiningStep())
    return;
  SmallVector<unsigned> stores = e.body.storesOver(e.body.nodes[e.body.reductions().front()].axes);
  // Where results lie along the rows, each tile takes its share of the group's columns.
  int64_t groupRows = tiling.groupRows();
  int64_t share = llvm::divideCeilSigned(tiling.panel * tiling.tileRows, groupRows);
  Int firstLine =
      tiling.isSwapped ? column + down / tiling.tileRows * share : group.range.begin + down;
  Int first = tiling.isSwapped ? group.range.begin : column;
  forRange(e.b, {0, tiling.isSwapped ? share : tiling.tileRows}, 1, [&](const Int &line) {
    for (int64_t lane = 0; lane < (tiling.isSwapped ? groupRows : tiling.panel); lane += kLanes)
      prefetchMatrices(e, e.body.valuesOf(stores), stores, {e.schedule.middle, firstLine + line},
                       {e.schedule.inner, first + lane});
  });
}

} // namespace opweld::codegen::cpu
