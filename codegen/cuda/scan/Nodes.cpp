#include "codegen/cuda/scan/Nodes.h"

#include "codegen/cuda/TeamTree.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

/// The levels shrink by 16, and each rounds up by less than one node.
static Size slotsPerLine(const ScanTiling &tiling) {
  Size nodes = tiling.nodesPerLine();
  return nodes + ceilDiv(nodes, kChildrenPerNode - 1) + maxTreeLevels(nodes);
}

Size ScanNodes::bytes(const ScanTiling &tiling) {
  return tiling.isSplit * tiling.lines() * slotsPerLine(tiling) * sizeof(double);
}

Size ScanNodes::hasWideLevel(const ScanTiling &tiling) {
  return min(tiling.isSplit, exceeds(tiling.nodesPerLine(), kBlockThreads * kChildrenPerNode));
}

/// A node past the end of its level stands for the last.
Value ScanNodes::address(const Int &line, const Level &level, const Int &node) const {
  Int slot = line * e.size(slotsPerLine(tiling)) + level.first;
  return e.advance(e.workspace(0), totalType(), slot + min(node, level.count - 1));
}

void ScanNodes::storeTotal(const Int &line, const Int &node, Value total) const {
  e.when(e.isBelow(node, lowest().count), [&] { e.store(address(line, lowest(), node), total); });
}

Values ScanNodes::loadPrefixes(const Int &line, const Int &node) const {
  Values prefixes;
  Level level = lowest();
  Int ancestor = node;
  for (int64_t left = maxTreeLevels(tiling.nodesPerLine()); left > 0; --left) {
    auto load = [&] { return Values{e.load(address(line, level, ancestor), totalType())}; };
    auto aboveRoot = [&] { return Values{scan.emptyTotal()}; };
    prefixes.push_back(e.branch(e.isBelow(1, level.count), load, aboveRoot).front());
    level = level.above();
    ancestor = ancestor / kChildrenPerNode;
  }
  return prefixes;
}

void ScanNodes::scanChildren(const Int &line, const Level &children, const Int &parent) const {
  SmallVector<Int> numbers;
  Values totals;
  for (int64_t step = 0; step < kChildrenPerNode; ++step) {
    numbers.push_back(parent * kChildrenPerNode +
                      (scan.op.isReversed ? kChildrenPerNode - 1 - step : step));
    totals.push_back(e.load(address(line, children, numbers.back()), totalType()));
  }
  Value running = scan.emptyTotal();
  for (auto [child, total] : llvm::zip(numbers, totals)) {
    Condition exists = e.isBelow(child, children.count);
    e.when(exists, [&] { e.store(address(line, children, child), running); });
    running = e.select(exists, scan.sum.combine(running, total), running);
  }
  e.store(address(line, children.above(), parent), running);
}

Size ScanNodes::emitWideLevel() const {
  Size parents = ceilDiv(tiling.nodesPerLine(), kChildrenPerNode);
  return hasWideLevel(tiling) * e.forEachThread(tiling.lines() * parents, [&](const Int &thread) {
    Int line = thread / e.size(parents);
    scanChildren(line, lowest(), thread % e.size(parents));
  });
}

Size ScanNodes::emitUpperLevels() const {
  Int done = e.size(hasWideLevel(tiling));
  Values first{e.get(0), e.get(lowest().count)};
  Int levels = e.size(treeLevels(tiling.nodesPerLine()));
  e.repeat(levels, first, [&](const Int &number, ValueRange carried) {
    Level children{{e.b, carried[0]}, {e.b, carried[1]}};
    Level parents = children.above();
    e.when(e.isBelow(done, number + 1), [&] {
      forRange(e.b, {e.id(), parents.count}, kBlockThreads,
               [&](const Int &parent) { scanChildren(e.block(), children, parent); });
    });
    e.barrier();
    return Values{e.get(parents.first), e.get(parents.count)};
  });
  return tiling.isSplit * tiling.lines();
}

} // namespace opweld::codegen::cuda
