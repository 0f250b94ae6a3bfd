#include "codegen/cuda/CombiningStep.h"

#include "codegen/cuda/Teams.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

using Leaf = llvm::function_ref<Values(const Int &)>;

/// A tree that `slots` threads share, which lie `stride` apart. Each adds a node of 16 leaves, and
/// they make the one or two levels above it together. All threads of the block must come here.
struct SharedTree {
  Emitter &e;
  const Reductions &reductions;
  Size leaves;
  /// A power of two, and of 16 unless it is enough for all leaves.
  Size slots;
  Size stride;

  static Size slotsFor(const Size &leaves, int64_t limit) {
    return powerOfTwoAbove(ceilDiv(leaves, kChildrenPerNode), limit);
  }

  Int slot() const { return slots == 1 ? 0 : e.id() / e.size(stride) % e.size(slots); }

  /// The node of `children` threads, whose slots lie `distance` apart.
  Values join(ValueRange totals, const Size &children, int64_t distance) const {
    if (children == 1)
      return totals;
    Exchange exchange(e, totals, kBlockThreads);
    exchange.store(e.id(), totals);
    e.barrier();
    Int first = e.id() - slot() % e.size(children * distance) * e.size(stride);
    Values node = e.repeat(e.size(children), reductions.emptyTotals(1),
                           [&](const Int &child, ValueRange before) {
                             Int thread = first + child * e.size(stride * distance);
                             return reductions.combine(before, exchange.load(thread));
                           });
    e.barrier();
    return node;
  }

  /// A `leaf` that `isLoad` is asked for several times before any is used.
  Values root(Leaf leaf, bool isLoad) const {
    Size children = min(leaves, kChildrenPerNode);
    int64_t batch = !isLoad                 ? 1
                    : children.isConstant() ? std::max<int64_t>(children.constant(), 1)
                                            : kChildrenPerNode;
    Size perRound = slots * kChildrenPerNode;
    return reductions.tree(ceilDiv(leaves, perRound), 1, [&](const Int &round) {
      Int first = round * e.size(perRound) + slot() * kChildrenPerNode;
      auto addBatch = [&](const Int &number, ValueRange before) {
        SmallVector<std::pair<Condition, Values>> terms;
        for (int64_t k = 0; k < batch; ++k) {
          Int own = first + number + k;
          Condition counts = leaves.exactDiv(perRound) ? Value() : e.isBelow(own, e.size(leaves));
          terms.emplace_back(counts, leaf(counts ? min(own, e.size(leaves) - 1) : own));
        }
        Values sum = before;
        for (const auto &[counts, term] : terms)
          sum = reductions.combineIf(counts, sum, reductions.toTotals(term));
        return sum;
      };
      Values node = e.repeat(isLoad ? 1 : e.size(children), reductions.emptyTotals(1), addBatch);
      node = join(node, min(slots, kChildrenPerNode), 1);
      return join(node, ceilDiv(slots, kChildrenPerNode), kChildrenPerNode);
    });
  }
};

/// Neighbouring threads read neighbouring columns.
Size combineColumns(Emitter &e, const Reductions &reductions) {
  const Partials &partials = e.partials;
  Size slots = SharedTree::slotsFor(partials.parts, kBlockThreads);
  Size width = floorDiv(kBlockThreads, slots);
  SharedTree tree{e, reductions, partials.parts, slots, width};
  Size outer = e.extent(e.schedule.outer);
  Size blocks = ceilDiv(outer * partials.width, width);

  Int result = e.block() * e.size(width) + e.id() % e.size(width);
  Point point = e.enter(e.origin(), e.schedule.outer, result / e.size(partials.width),
                        outer + (blocks * width == outer * partials.width ? 0 : 1));
  Int column = result % e.size(partials.width);
  Int first = point.loops.back().counter * e.size(partials.parts * partials.width) + column;
  point = e.enter(point, e.schedule.inner, column, partials.width);
  auto load = [&](const Int &part) {
    return reductions.loadPartials(first + part * e.size(partials.width));
  };
  reductions.define(point, tree.root(load, /*isLoad=*/true));
  e.storeShared(point, e.body.storesOver(point.bound), tree.slot());
  return blocks;
}

} // namespace

/// Where parts still have their lanes, 16 neighbouring threads take one each.
Size combineRows(Emitter &e, const Reductions &reductions,
                 llvm::function_ref<void(Point &, const Int &)> use) {
  Size runs = e.extent(e.schedule.middle);
  Size length = e.extent(e.schedule.inner);
  int64_t lanes = e.partials.width.constant();
  Size pieces = ceilDiv(length, kElementsPerPiece);
  Size bands = ceilDiv(runs, kRowsPerBlock);
  SharedTree ofPieces{e, reductions, pieces, 1, lanes};
  SharedTree ofBands{e, reductions, bands, 1, lanes};
  // Threads share only one of the trees.
  int64_t limit = kBlockThreads / lanes;
  Size hasMoreBands = bands == 1 ? 0 : exceeds(bands, pieces);
  ofPieces.slots = SharedTree::slotsFor(pieces * (1 - hasMoreBands), limit);
  ofBands.slots = SharedTree::slotsFor(bands * hasMoreBands, limit);
  Size threads = max(ofPieces.slots, ofBands.slots) * lanes;
  Size perBlock = floorDiv(kBlockThreads, threads);
  Size blocks = ceilDiv(e.extent(e.schedule.outer), perBlock);

  Int result = e.block() * e.size(perBlock) + e.id() / e.size(threads);
  Point point = e.enter(e.origin(), e.schedule.outer, result, blocks * perBlock);
  Int firstPart = point.loops.back().counter * e.size(e.partials.parts);
  auto load = [&](const Int &band, const Int &piece) {
    Int part = firstPart + band * e.size(pieces) + piece;
    return reductions.loadPartials(part * lanes + e.id() % lanes);
  };
  Size partsPerBand = ceilDiv(min(runs, kRowsPerBlock), runsPerPart(length));
  auto sumParts = [&](const Int &band, const Int &piece) {
    Int first = band * e.size(partsPerBand);
    Int end = min(first + e.size(partsPerBand), e.size(ceilDiv(runs, runsPerPart(length))));
    auto addBatch = [&](const Int &number, ValueRange before) {
      Int next = first + number * kChildrenPerNode;
      SmallVector<Values> parts;
      for (int64_t k = 0; k < kChildrenPerNode; ++k)
        parts.push_back(load(min(next + k, end - 1), piece));
      Values sum = before;
      for (int64_t k = 0; k < kChildrenPerNode; ++k)
        sum = reductions.combineIf(e.isBelow(next + k, end), sum, parts[k]);
      return sum;
    };
    Int batches = e.size(ceilDiv(partsPerBand, kChildrenPerNode));
    return reductions.halve(e.repeat(batches, reductions.emptyPartials(1), addBatch), lanes);
  };
  auto sumBand = [&](const Int &band) {
    auto leaf = [&](const Int &piece) {
      return lanes == 1 ? load(band, piece) : sumParts(band, piece);
    };
    return pieces == 1 ? leaf(0) : ofPieces.root(leaf, lanes == 1);
  };
  reductions.define(point,
                    bands == 1 ? sumBand(0) : ofBands.root(sumBand, lanes == 1 && pieces == 1));
  use(point, e.id() % e.size(threads));
  return blocks;
}

Size emitCombiningStep(Emitter &e) {
  Reductions reductions = Reductions::combinedLater(e);
  if (e.body.kind() != BodyKind::Rows)
    return combineColumns(e, reductions);
  return combineRows(e, reductions, [&](Point &row, const Int &rank) {
    e.storeShared(row, e.body.storesOver(row.bound), rank);
  });
}

} // namespace opweld::codegen::cuda
