#include "codegen/cpu/reduce/Totals.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

SumTree treeOfTotals(Emitter &e, ArrayRef<Accumulator> sums, bool hasLanes, const Size &levels) {
  Size needed = llvm::all_of(sums, std::mem_fn(&Accumulator::isExact)) ? 0 : levels;
  // A fixed amount leaves the places of all later scratch memory fixed too.
  int64_t reserved = needed.isConstant() ? needed.constant() : kMaxTreeLevels;
  Pointer memory =
      e.scratch(reserved * std::ssize(sums) * (hasLanes ? e.b.lanes : 1), e.b.getF64Type());
  return treeOfTotalsAt(e, sums, hasLanes, e.size(needed), memory);
}

SumTree treeOfTotalsAt(Emitter &e, ArrayRef<Accumulator> sums, bool hasLanes, const Int &levels,
                       const Pointer &memory) {
  int64_t lanes = hasLanes ? e.b.lanes : 0;
  Values empty = llvm::map_to_vector(
      sums, [&](const Accumulator &sum) { return sum.toTotal(sum.emptyPartial(lanes)); });
  auto places = [=, words = memory.as(e.b.getF64Type())](const Int &level) {
    SmallVector<Pointer> all;
    for (Value total : empty) {
      Int number = level * std::ssize(empty) + std::ssize(all);
      all.push_back((words + number * std::max<int64_t>(lanes, 1)).as(getElementTypeOrSelf(total)));
    }
    return all;
  };
  auto combine = [sums = std::vector(sums.begin(), sums.end())](ValueRange x, ValueRange y) {
    Values combined;
    for (auto [sum, left, right] : llvm::zip(sums, x, y))
      combined.push_back(sum.combine(left, right));
    return combined;
  };
  auto load = [=](const Int &level) -> Values {
    return llvm::map_to_vector(places(level), [&](const Pointer &place) {
      return hasLanes ? place.loadVector() : place.load();
    });
  };
  auto store = [=](const Int &level, ValueRange totals) {
    for (auto [place, total] : llvm::zip(places(level), totals))
      place.store(total);
  };
  return {e.b, e.b.getI64Type(), levels, empty, combine, load, store};
}

} // namespace opweld::codegen::cpu
