#include "codegen/cpu/product/TileSums.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/vectors/Shuffles.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

TileSums::TileSums(Emitter &e, Type element, int64_t elements, const Size &maxLeaves)
    : e(e), element(element), elements(elements), levels(treeLevels(maxLeaves)),
      hasOneLeaf(maxLeaves == 1), tiles(e.scratch(levels * elements, registerType(element))) {}

void TileSums::addTo(const Pointer &tile, const Int &child, ArrayRef<Int> offsets,
                     ValueRange values) const {
  Emitter::Scope scope(e);
  e.b.lanes = lanesOf(values.front());
  auto addAll = [&](bool isFirst) {
    for (auto [offset, value] : llvm::zip(offsets, values)) {
      Value before = isFirst ? emitConstant(e.b, e.b.getZeroAttr(element), e.b.lanes)
                             : (tile + offset).loadVector();
      (tile + offset).store(emitMap(e.b, MapKind::Add, {before, value}, element, element));
    }
  };
  ifPositive(e.b, child % kChildrenPerNode, [&] { addAll(false); }, [&] { addAll(true); });
}

void TileSums::add(const Int &number, const Int &first, ArrayRef<Int> offsets,
                   ValueRange values) const {
  addTo(tiles + first, hasOneLeaf ? 0 : number, offsets, values);
}

void TileSums::carry(const Int &number, const Int &leaves, const Range &part) const {
  Emitter::Scope scope(e);
  e.b.lanes = kLanes;
  // `covered` is the number of leaves under a node of the level.
  forRange(e.b, {0, e.size(levels) - 1}, 1, Int(kChildrenPerNode).get(e.b),
           [&](const Int &level, ValueRange carried) {
             Int covered(e.b, carried.front());
             Int stillToCome = min(leaves - 1 - number, covered - 1 - number % covered);
             ifPositive(e.b, 1 - stillToCome, [&] {
               Pointer closed = tiles + level * elements;
               Int child = number / covered;
               forRange(e.b, part, kLanes, [&](const Int &offset) {
                 addTo(closed + elements, child, offset, (closed + offset).loadVector());
               });
             });
             return Values{(covered * kChildrenPerNode).get(e.b)};
           });
}

} // namespace opweld::codegen::cpu
