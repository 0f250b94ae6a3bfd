// Scan: a task walks down a strip of columns with their running totals.

#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/schedules/Schedules.h"
#include "codegen/cpu/serial/Serial.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Stores the results of `block`, whose sums so far `rootWith` completes. Returns its total.
Values scanBlock(const Serial &scan, const Range &block,
                 llvm::function_ref<Value(Value)> rootWith) {
  Emitter &e = scan.e;
  Int mirror = block.begin + block.end - 1;
  return forRange(e.b, block, 1, scan.emptyTotal(), [&](const Int &step, ValueRange before) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.middle, scan.op.isReversed ? mirror - step : step);
    Value after = scan.addSource(before[0]);
    scan.storeResults(rootWith(scan.op.isExclusive ? before[0] : after));
    return Values{after};
  });
}

/// The same for a scan of the last axis. Only the sums within the block go one by one, in `staged`.
/// What comes before and after them runs on vectors along the block.
Values scanStaged(const Serial &scan, const Range &block, const Pointer &staged,
                  const SumTree &tree) {
  Emitter &e = scan.e;
  Emitter::Scope scope(e);
  e.setLaneAxes(e.schedule.middle);
  auto place = [&] { return staged + (e.vectorCounter() - block.begin); };
  forVectors(e, block, {},
             [&] { place().store(scan.sum.toTotal(e.vector(scan.node.operands[0]))); });
  Int count = block.end - block.begin;
  Values total =
      forRange(e.b, {0, count}, 1, scan.emptyTotal(), [&](const Int &step, ValueRange before) {
        Pointer term = staged + (scan.op.isReversed ? count - 1 - step : step);
        Value after = scan.sum.combine(before[0], term.load());
        term.store(scan.op.isExclusive ? before[0] : after);
        return Values{after};
      });
  SumTree splatted = tree;
  splatted.load = [&](const Int &level) { return Values{splat(e.b, tree.load(level).front())}; };
  forVectors(e, block, {},
             [&] { scan.storeResults(splatted.rootWith(place().loadVector()).front()); });
  return total;
}

struct ScanScheduler final : CpuScheduler {
  constexpr ScanScheduler() : CpuScheduler("scan", BodyKind::Scan) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override { return serialLoops(body); }

  Size emit(Emitter &e) const override {
    e.goesDownStrips = true;
    Serial scan(e);
    return forStrips(e, kStripColumns, e.schedule.outer, [&](const Int &) {
      Int length = e.extent(e.schedule.middle);
      // A product's blocks could overflow where the running product does not.
      if (!scan.needsTree() || scan.op.kind != ReduceKind::Sum || scan.op.isLogarithmic) {
        scanBlock(scan, {0, length}, std::identity());
        return;
      }
      Int blocks = e.size(scan.maxBlocks());
      SumTree tree = treeOfTotals(e, scan.sum, scan.hasLanes(), treeLevels(scan.maxBlocks()));
      tree.clear();
      forRange(e.b, {0, blocks}, 1, [&](const Int &step) {
        Int block = scan.op.isReversed ? blocks - 1 - step : step;
        Range range = Range::piece(block, kRowsPerBlock, length);
        Values total =
            scan.hasLanes()
                ? scanBlock(scan, range, [&](Value leaf) { return tree.rootWith(leaf).front(); })
                : scanStaged(scan, range, e.scratch(kRowsPerBlock, e.b.getF64Type()), tree);
        tree.add(total, scan.op.isReversed ? block : block + 1);
      });
    });
  }
};

} // namespace

constexpr const CpuScheduler &kScan = ScanScheduler();

} // namespace opweld::codegen::cpu
