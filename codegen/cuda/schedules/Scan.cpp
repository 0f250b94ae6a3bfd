// Scan: a block stages tiles in shared memory, where a thread scans each leaf of the tree.
//
// With many lines, a block walks along a strip of them in one step. With few, blocks share each
// line: they first sum its lowest nodes, those are scanned up the tree, and each block then reads
// its part again to make the results. No block waits for another.

#include "codegen/cuda/scan/Nodes.h"
#include "codegen/cuda/scan/Tile.h"
#include "codegen/cuda/schedules/Schedules.h"
#include "ir/kernel/Traffic.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// Goes through `tiles`, with the lowest `levels` of the tree. `above` has the prefixes of the
/// rest.
void scanTiles(const Serial &scan, ScanTile &tile, const Range &tiles, int64_t levels,
               ValueRange above) {
  auto leaf = [&](const Int &number) {
    tile.load(number);
    return tile.total();
  };
  tile.tree(levels).sum(tiles, leaf, [&](const Int &number, ValueRange below) {
    Values prefixes(below);
    llvm::append_range(prefixes, above);
    tile.scanChains(scan.emptyTotal(), prefixes);
    tile.store(number);
  });
}

Size emitWalk(Emitter &e) {
  Serial scan(e);
  ScanTiling tiling(e.body, e.schedule);
  ScanTile tile(scan, tiling, e.block());
  Int tiles = e.size(tiling.tilesPerStrip());
  if (tiling.hasTree && exceeds(tiling.length, kRowsPerBlock) != 0) {
    int64_t levels = maxTreeLevels(ceilDiv(tiling.length, kRowsPerBlock));
    scanTiles(scan, tile, {0, tiles}, std::min(levels, kMaxWalkedLevels), {});
  } else {
    e.repeat(tiles, scan.emptyTotal(), [&](const Int &step, ValueRange before) {
      Int number = scan.op.isReversed ? tiles - 1 - step : step;
      tile.load(number);
      Value after = tile.scanChains(before[0], {});
      tile.store(number);
      return Values{after};
    });
  }
  return min(1 - tiling.isSplit, tiling.length) * tiling.strips();
}

/// The steps of a split scan.
class SplitScan {
public:
  explicit SplitScan(Emitter &e) : e(e), scan(e), tiling(e.body, e.schedule), nodes(scan, tiling) {}

  Size emitTotals() {
    return forSpans([&](ScanTile &tile, const Range &tiles, const Int &node) {
      TeamTree tree = tile.tree(1);
      Value total = tree.sum(tiles, [&](const Int &number) {
        tile.load(number);
        Value leaf = tile.total();
        e.barrier();
        return leaf;
      });
      auto [line, exists] = tile.line();
      e.when(e.both(exists, e.isEqual(tree.slot() % kChildrenPerNode, 0)),
             [&] { nodes.storeTotal(line, node, total); });
    });
  }
  Size emitWideLevel() { return nodes.emitWideLevel(); }
  Size emitUpperLevels() { return nodes.emitUpperLevels(); }
  Size emitResults() {
    return forSpans([&](ScanTile &tile, const Range &tiles, const Int &node) {
      scanTiles(scan, tile, tiles, 1, nodes.loadPrefixes(tile.line().first, node));
    });
  }

private:
  /// A block takes the tiles of a span. `node` is the one above the thread's leaves.
  Size forSpans(llvm::function_ref<void(ScanTile &, const Range &tiles, const Int &node)> body) {
    Int strips = e.size(tiling.strips());
    Int span = e.block() / strips;
    ScanTile tile(scan, tiling, e.block() % strips);
    Int firstNode = span * e.size(floorDiv(tiling.spanHeight(), kElementsPerNode));
    Int tilesPerSpan = e.size(floorDiv(tiling.spanHeight(), tiling.height));
    Range tiles = Range::piece(span, tilesPerSpan, e.size(tiling.tilesPerStrip()));
    body(tile, tiles, firstNode + tile.tree(1).slot() / kChildrenPerNode);
    return tiling.isSplit * tiling.strips() * tiling.spansPerStrip();
  }

  Emitter &e;
  Serial scan;
  ScanTiling tiling;
  ScanNodes nodes;
};

struct ScanScheduler final : GpuScheduler {
  constexpr ScanScheduler() : GpuScheduler("scan", BodyKind::Scan) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    llvm::Expected<Schedule> loops = serialLoops(body);
    if (loops && ScanTiling(body, *loops).isSplit != 0)
      loops->deferred = Deferred::All;
    return loops;
  }

  Occupancy occupancy(const Body &body, const Schedule &loops, const Extents &) const override {
    ScanTiling tiling(body, loops);
    double blocks = estimate(tiling.strips());
    double tiles = estimate(tiling.tilesPerStrip());
    double spans = tiling.isSplit.estimate() ? estimate(tiling.spansPerStrip()) : 1;
    // A chain of one leaf takes about as long as a wait for memory.
    double chain = tiling.hasTree ? 1 : estimate(tiling.height) / kRowsPerBlock;
    return {blocks * spans * kBlockThreads, tiles / spans * (2 + chain)};
  }

  Size bytesReadAgain(const Body &body, const Schedule &loops) const override {
    return ScanTiling(body, loops).isSplit * Traffic(body).read;
  }

  Size workspaceBytes(const Body &body, const Schedule &loops) const override {
    return ScanNodes::bytes(ScanTiling(body, loops));
  }

  Size emit(Emitter &e) const override {
    return e.schedule.hasCombiningStep() ? SplitScan(e).emitTotals() : emitWalk(e);
  }

  std::vector<LaterStep> laterSteps(const Body &body, const Schedule &loops) const override {
    if (!loops.hasCombiningStep())
      return {};
    ScanTiling tiling(body, loops);
    std::vector<LaterStep> steps;
    if (ScanNodes::hasWideLevel(tiling) != 0)
      steps.push_back({"nodes", [](Emitter &e) { return SplitScan(e).emitWideLevel(); }});
    steps.push_back({"tree", [](Emitter &e) { return SplitScan(e).emitUpperLevels(); }});
    steps.push_back({"results", [](Emitter &e) { return SplitScan(e).emitResults(); }});
    if (tiling.isSplit != 1)
      steps.push_back({"walk", emitWalk});
    return steps;
  }
};

} // namespace

constexpr const GpuScheduler &kScan = ScanScheduler();

} // namespace opweld::codegen::cuda
