#include "codegen/cpu/Reductions.h"

#include "codegen/cpu/Shuffles.h"
#include "codegen/cpu/SumOrder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

Values Reductions::emptyPartials() const {
  return map(
      [&](const Accumulator &accumulator, size_t) { return accumulator.emptyPartial(e.b.lanes); });
}

Values Reductions::accumulate(ValueRange partials) const {
  SmallVector<NodeId> operands = operandsAnd();
  return map([&](const Accumulator &accumulator, size_t k) {
    return accumulator.combine(partials[k], accumulator.lift(e.vector(operands[k])));
  });
}

Values Reductions::emptyPairs() const {
  Values pairs = emptyPartials();
  llvm::append_range(pairs, emptyPartials());
  return pairs;
}

Values Reductions::accumulateAlong(ValueRange pairs) const {
  Values lifted = map([&](const Accumulator &accumulator, size_t k) {
    return accumulator.lift(e.vector(operandsAnd()[k]));
  });
  Values current(pairs);
  // A long vector stands for several in a row.
  for (int64_t first = 0; first < e.b.lanes; first += kLanes) {
    Values added = map([&](const Accumulator &accumulator, size_t k) -> Value {
      Value part = e.b.lanes == kLanes ? lifted[k] : someLanes(e.b, lifted[k], first, kLanes);
      Value sum = accumulator.combine(current[k], part);
      return e.mask() ? arith::SelectOp::create(e.b, e.mask(), sum, current[k]) : sum;
    });
    current.erase(current.begin(), current.begin() + std::ssize(added));
    llvm::append_range(current, added);
  }
  return current;
}

Values Reductions::combinePairs(ValueRange pairs) const {
  return map([&](const Accumulator &accumulator, size_t k) {
    return accumulator.combine(pairs[k], pairs[size() + k]);
  });
}

Values Reductions::combineLanes(ValueRange partials) const {
  return map([&](const Accumulator &accumulator, size_t k) -> Value {
    Value lanes = partials[k];
    for (int64_t half = kLanes / 2; half > 1; half /= 2) {
      Value lower = someLanes(e.b, lanes, 0, half);
      lanes = accumulator.combine(lower, someLanes(e.b, lanes, half, half));
    }
    Value first = vector::ExtractOp::create(e.b, lanes, 0);
    return accumulator.combine(first, vector::ExtractOp::create(e.b, lanes, 1));
  });
}

void Reductions::combineBlocks(const Int &count, bool hasLanes,
                               llvm::function_ref<Values(Int)> block) const {
  // A lone partial survives the way through a total unchanged, so it can skip it.
  Values totals;
  if (count.is(1)) {
    totals = block(0);
  } else {
    totals = map([&](const Accumulator &accumulator, size_t) {
      return accumulator.toTotal(accumulator.emptyPartial(hasLanes ? e.b.lanes : 0));
    });
    totals = forRange(e.b, {0, count}, 1, totals, [&](const Int &number, ValueRange carried) {
      Values partials = block(number);
      return map([&](const Accumulator &accumulator, size_t k) {
        return accumulator.combine(carried[k], accumulator.toTotal(partials[k]));
      });
    });
  }
  for (auto [id, total] : llvm::zip(ids, totals))
    e.define(id, Accumulator(e.b, e.body.nodes[id]).finish(total));
}

void Reductions::storePartials(const Int &offset, ValueRange partials) const {
  for (auto [id, partial] : llvm::zip(ids, partials))
    e.storeLanes(e.partials(id, getElementTypeOrSelf(partial)) + offset, partial);
}

void Reductions::accumulateInMemory(const Int &offset) const {
  storePartials(offset, accumulate(loadPartials(offset, /*hasLanes=*/true)));
}

Values Reductions::loadPartials(const Int &offset, bool hasLanes) const {
  return map([&](const Accumulator &accumulator, size_t k) {
    Pointer first = e.partials(ids[k], accumulator.partialType()) + offset;
    return hasLanes ? e.loadLanes(first) : first.load();
  });
}

} // namespace opweld::codegen::cpu
