#include "ir/kernel/Index.h"

#include "llvm/ADT/STLExtras.h"

namespace opweld::gk {

static void addTerm(Index::Terms &terms, unsigned id, const Size &stride) {
  auto *place = llvm::partition_point(terms, [&](const Index::Term &term) { return term.id < id; });
  if (place == terms.end() || place->id != id)
    place = terms.insert(place, {id, 0});
  place->stride += stride;
  if (place->stride == 0)
    terms.erase(place);
}

Index Index::rowMajor(llvm::ArrayRef<Axis> layout, llvm::ArrayRef<Size> extents) {
  Index index;
  Size stride = 1;
  for (Axis axis : llvm::reverse(layout)) {
    addTerm(index.axes, axis, stride);
    stride *= extents[axis];
  }
  return index;
}

void Index::add(const Index &other, const Size &factor) {
  offset += other.offset * factor;
  for (const Term &term : other.axes)
    addTerm(axes, term.id, term.stride * factor);
  for (const Term &term : other.nodes)
    addTerm(nodes, term.id, term.stride * factor);
}

Size Index::strideOf(Axis axis) const {
  for (const Term &term : axes)
    if (term.id == axis)
      return term.stride;
  return 0;
}

} // namespace opweld::gk
