#include "codegen/common/SumTree.h"

#include "ir/SumOrder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen {

static Values repeat(const SumTree &tree, const Int &count, ValueRange carried,
                     llvm::function_ref<Values(Int, ValueRange)> body) {
  bool isLoop = !count.is(0) && !count.is(1);
  Int end = isLoop ? Int(tree.b, count.get(tree.b, tree.indexType)) : count;
  return forRange(tree.b, {0, end}, 1, carried, body);
}

void SumTree::clear() const {
  repeat(*this, levels, {}, [&](const Int &level, ValueRange) {
    store(level, empty);
    return Values();
  });
}

Values SumTree::rootWith(ValueRange leaf) const {
  auto climb = [&](const Int &level, ValueRange below) { return combine(load(level), below); };
  std::optional<int64_t> known = levels.known();
  if (!known)
    return repeat(*this, levels, leaf, climb);
  // A scan does this for each element, so it is unrolled.
  Values root(leaf);
  for (int64_t level = 0; level < *known; ++level)
    root = climb(level, root);
  return root;
}

/// The nodes of a level span a power of two of leaves, and end where that divides `border`.
Values SumTree::add(ValueRange leaf, const Int &border) const {
  if (levels.is(0))
    return leaf;
  Value zero = Int(0).get(b, indexType);
  auto endsHere = [&](const Int &span) -> Value {
    Value lowBits = (span - 1).get(b, indexType);
    Value rest = arith::AndIOp::create(b, border.get(b, indexType), lowBits);
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, rest, zero);
  };
  auto select = [&](Value condition, ValueRange chosen, ValueRange otherwise) {
    Values values;
    for (auto [x, y] : llvm::zip(chosen, otherwise))
      values.push_back(arith::SelectOp::create(b, condition, x, y));
    return values;
  };
  Values carried(leaf);
  carried.push_back(Int(1).get(b, indexType));
  carried = repeat(*this, levels, carried, [&](const Int &level, ValueRange below) {
    Int childSpan(b, below.back());
    Int span = childSpan * kChildrenPerNode;
    Values before = load(level);
    Values after = combine(before, below.drop_back());
    Values open = select(endsHere(childSpan), after, before);
    store(level, select(endsHere(span), empty, open));
    after.push_back(span.get(b));
    return after;
  });
  carried.pop_back();
  return carried;
}

Values SumTree::sum(const Int &count, llvm::function_ref<Values(Int)> leaf) const {
  auto node = [&](const Int &first, const Int &children) {
    return repeat(*this, children, empty, [&](const Int &child, ValueRange before) {
      return combine(before, leaf(first + child));
    });
  };
  if (levels.is(0))
    return node(0, count);
  clear();
  return repeat(*this, ceilDiv(count, kChildrenPerNode), empty, [&](const Int &number, ValueRange) {
    Int first = number * kChildrenPerNode;
    Values nodeSum = node(first, min(count - first, kChildrenPerNode));
    return add(nodeSum, number + 1);
  });
}

} // namespace opweld::codegen
