#include "codegen/cpu/reduce/Reductions.h"

#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/reduce/Totals.h"
#include "codegen/cpu/vectors/Shuffles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

std::vector<Accumulator> Reductions::accumulators() const {
  std::vector<Accumulator> all;
  all.reserve(ids.size());
  for (NodeId id : ids)
    all.emplace_back(e.b, e.body.nodes[id]);
  return all;
}

bool Reductions::resultsHaveLanes() const {
  return e.body.nodes[ids.front()].axes & setOf(e.schedule.inner);
}

Values Reductions::combine(ValueRange x, ValueRange y) const {
  return map(
      [&](const Accumulator &accumulator, size_t k) { return accumulator.combine(x[k], y[k]); });
}

Values Reductions::emptyPartials() const {
  int64_t lanes = e.schedule.inner.empty() ? 0 : e.b.lanes;
  return map(
      [&](const Accumulator &accumulator, size_t) { return accumulator.emptyPartial(lanes); });
}

Values Reductions::accumulate(ValueRange partials) const {
  SmallVector<NodeId> operands = operandsAnd();
  return map([&](const Accumulator &accumulator, size_t k) {
    Value operand = e.schedule.inner.empty() ? e.value(operands[k]) : e.vector(operands[k]);
    return accumulator.combine(partials[k], accumulator.lift(operand));
  });
}

Values Reductions::combineSteps(const Range &range, int64_t step,
                                llvm::function_ref<Values(Int)> part) const {
  // A partial has started from the identity, so a lone one need not meet it again.
  if (std::optional<int64_t> length = (range.end - range.begin).known(); length && *length <= step)
    return part(range.begin);
  return forRange(e.b, range, step, emptyPartials(), [&](const Int &counter, ValueRange before) {
    return combine(before, part(counter));
  });
}

Values Reductions::reducePiece(const Range &piece,
                               llvm::function_ref<Values(ValueRange)> vector) const {
  return reduceChunks(piece, [&](const Range &chunk, ValueRange pairs) {
    return forVectors(e, chunk, pairs, vector);
  });
}

Values Reductions::reduceChunks(const Range &piece,
                                llvm::function_ref<Values(const Range &, ValueRange)> loop) const {
  auto reduceChunk = [&](const Range &chunk) {
    Values pairs = emptyPartials();
    llvm::append_range(pairs, emptyPartials());
    pairs = loop(chunk, pairs);
    return combine(ValueRange(pairs).take_front(size()), ValueRange(pairs).drop_front(size()));
  };
  if (llvm::all_of(accumulators(), std::mem_fn(&Accumulator::isExact)))
    return reduceChunk(piece);
  bool areWhole = e.body.extentOf(e.schedule.inner).exactDiv(kElementsPerChunk).has_value();
  return combineSteps(piece, kElementsPerChunk, [&](const Int &first) {
    Int end = first + kElementsPerChunk;
    return reduceChunk({first, areWhole ? end : min(end, piece.end)});
  });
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

Values Reductions::rootOf(const Size &count, llvm::function_ref<Values(Int)> leaf) const {
  // A lone partial survives the way through a total unchanged, so it can skip it.
  if (count == 1)
    return leaf(0);
  return treeOfTotals(e, accumulators(), resultsHaveLanes(), treeLevels(count) - 1)
      .sum(e.size(count), [&](const Int &number) {
        Values values = leaf(number);
        return map([&](const Accumulator &sum, size_t k) { return sum.toTotal(values[k]); });
      });
}

void Reductions::combineBlocks(const Size &count, llvm::function_ref<Values(Int)> block) const {
  for (auto [id, sum, root] : llvm::zip(ids, accumulators(), rootOf(count, block)))
    e.define(id, sum.finish(root));
}

void Reductions::combineBlocks(const RunBlocks &blocks,
                               llvm::function_ref<Values(Int, Int)> block) const {
  combineBlocks(blocks.bands, [&](const Int &band) {
    return rootOf(blocks.pieces, [&](const Int &piece) { return block(band, piece); });
  });
}

void Reductions::storePartials(const Int &offset, ValueRange partials) const {
  for (auto [id, partial] : llvm::zip(ids, partials))
    e.storeLanes(e.partials(id, getElementTypeOrSelf(partial)) + offset, partial);
}

void Reductions::accumulateInMemory(const Int &offset) const {
  storePartials(offset, accumulate(loadPartials(offset)));
}

Values Reductions::loadPartials(const Int &offset) const {
  return map([&](const Accumulator &accumulator, size_t k) {
    Pointer first = e.partials(ids[k], accumulator.partialType()) + offset;
    return resultsHaveLanes() ? e.loadLanes(first) : first.load();
  });
}

} // namespace opweld::codegen::cpu
