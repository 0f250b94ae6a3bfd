#include "codegen/cuda/TeamTree.h"

#include "ir/SumOrder.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

/// Adds this round's children of a node to `open`. Returns the sums before the thread's own child
/// and after the last.
std::pair<Value, Value> TeamTree::addSiblings(Value open, Value child, int64_t childLeaves) const {
  PowerOfTwo siblings(t, min(max(slots / childLeaves, 1), kChildrenPerNode));
  if (siblings.is(1) || childLeaves >= kBlockThreads)
    return {open, combine(open, child)};
  Type type = child.getType();
  t.store(t.advance(exchange, type, t.id()), child);
  t.barrier();
  Int own = siblings.remainderOf(slot() / childLeaves);
  Values sums = t.repeat(siblings, {open, open}, [&](const Int &step, ValueRange carried) {
    Int number = isReversed ? siblings - 1 - step : step;
    Int distance = (number - own) * childLeaves * stride;
    Value sibling = t.load(t.advance(exchange, type, t.id() + distance), type);
    Value before = t.select(t.isEqual(number, own), carried[1], carried[0]);
    return Values{before, combine(carried[1], sibling)};
  });
  t.barrier();
  return {sums[0], sums[1]};
}

Value TeamTree::sum(const Range &rounds, llvm::function_ref<Value(Int)> leaf,
                    llvm::function_ref<void(Int, ValueRange)> use) const {
  // What goes from round to round is the open node of each level, and then the root so far.
  auto addRound = [&](const Int &step, ValueRange open) {
    Int round = isReversed ? rounds.end - 1 - step : rounds.begin + step;
    Int border = (isReversed ? round : round + 1) * slots;
    auto endsHere = [&](int64_t leaves) { return t.isEqual(border % leaves, 0); };
    Value child = leaf(round);
    Values prefixes, next;
    for (int64_t level = 0, leaves = 1; level < levels; ++level, leaves *= kChildrenPerNode) {
      auto [before, after] = addSiblings(open[level], child, leaves);
      prefixes.push_back(before);
      Value stillOpen = t.select(endsHere(leaves), after, open[level]);
      next.push_back(t.select(endsHere(leaves * kChildrenPerNode), empty, stillOpen));
      child = after;
    }
    if (use)
      use(round, prefixes);
    next.push_back(child);
    return next;
  };
  return t.repeat(rounds.end - rounds.begin, Values(levels + 1, empty), addRound).back();
}

int64_t maxTreeLevels(const Size &leaves) {
  return leaves.isConstant() ? treeLevels(leaves).constant() : kMaxTreeLevels;
}

} // namespace opweld::codegen::cuda
