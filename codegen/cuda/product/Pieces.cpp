// Adds the pieces of a split product, as the upper levels of its tree.

#include "codegen/cuda/TeamTree.h"
#include "codegen/cuda/product/Product.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

/// Neighbouring threads read a sector of results, if there are that many.
constexpr int64_t kResultsAbreast = kSectorBytes / sizeof(float);

/// Up to here, a team takes all of a result's pieces in one round.
constexpr int64_t kPiecesPerRound = kBlockThreads / kResultsAbreast * kChildrenPerNode;

static Size nodeCount(const ProductPlan &plan) {
  return ceilDiv(plan.piecesIfSplit, kChildrenPerNode);
}

Size hasPieceNodes(const ProductPlan &plan) {
  if (plan.isSplit == 0 || exceeds(plan.leaves(), kPiecesPerRound) == 0)
    return 0;
  return exceeds(plan.piecesIfSplit, kPiecesPerRound);
}

Size partCount(const ProductPlan &plan) {
  return plan.piecesIfSplit + (hasPieceNodes(plan) == 0 ? 0 : nodeCount(plan));
}

/// One node over `count` parts from `first` on. It is 0 if it lies past their end.
static Value sumNode(const Product &product, const Int &result, const Int &first, const Int &count,
                     const Int &node) {
  Emitter &e = product.e;
  Values children;
  for (int64_t k = 0; k < std::min(count.known().value_or(INT64_MAX), kChildrenPerNode); ++k) {
    Int part = node * kChildrenPerNode + k;
    auto load = [&] {
      return Values{e.load(product.partAddress(first + part, result), product.type)};
    };
    children.push_back(
        e.branch(e.isBelow(part, count), load, [&] { return Values{product.zero()}; }).front());
  }
  Value sum = product.zero();
  for (Value child : children)
    sum = product.add(sum, child);
  return sum;
}

Size emitPieceNodes(Emitter &e) {
  Product product(e);
  const ProductPlan &plan = product.plan;
  Size threads = plan.results() * nodeCount(plan);
  Size blocks = e.forEachThread(threads, [&](const Int &thread) {
    Int result = thread % e.size(plan.results());
    Int node = thread / e.size(plan.results());
    Int pieces = e.size(plan.piecesIfSplit);
    Value sum = sumNode(product, result, 0, pieces, node);
    e.store(product.partAddress(pieces + node, result), sum);
  });
  return min(plan.isSplit, hasPieceNodes(plan)) * blocks;
}

/// A thread adds a node of parts, and a team the nodes of one result.
Size emitPieceTotals(Emitter &e) {
  Product product(e);
  const ProductPlan &plan = product.plan;
  Size skipped = hasPieceNodes(plan) * plan.piecesIfSplit;
  Size parts = floorDiv(plan.piecesIfSplit - 1, max(hasPieceNodes(plan) * kChildrenPerNode, 1)) + 1;
  Size nodes = ceilDiv(parts, kChildrenPerNode);
  Size maxNodes = nodes.isConstant() ? nodes : ceilDiv(plan.leaves(), kChildrenPerNode);
  Size slots = min(powerOfTwoAbove(maxNodes, kBlockThreads),
                   floorDiv(kBlockThreads, powerOfTwoAbove(plan.results(), kResultsAbreast)));
  Size abreast = floorDiv(kBlockThreads, slots);
  Size blocks = ceilDiv(plan.results(), abreast);

  PowerOfTwo width(e, e.size(abreast));
  TeamTree tree{e,
                e.shared(TeamTree::kBytes),
                {e, e.size(slots)},
                width,
                maxTreeLevels(maxNodes),
                product.zero(),
                [&](Value x, Value y) { return product.add(x, y); }};
  Int result = e.block() * width;
  Point point =
      e.enter(e.origin(), product.keptAxes(), result + width.remainderOf(e.id()), blocks * abreast);
  point.values[product.id] = tree.sum({0, e.size(ceilDiv(nodes, slots))}, [&](const Int &round) {
    Int node = round * tree.slots;
    Int first = e.size(skipped);
    return sumNode(product, point.loops.back().counter, first, e.size(parts), node + tree.slot());
  });
  e.storeShared(point, e.body.storesOver(product.node.axes), tree.slot());
  return plan.isSplit * blocks;
}

} // namespace opweld::codegen::cuda
