#include "codegen/cpu/RowPasses.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/VectorLoop.h"
#include "compiler/ir/MapKind.h"
#include "compiler/ir/kernel/CpuOrder.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace opweld::gk;
using opweld::gk::cpu::kLanes;

namespace opweld::codegen::cpu {

RowPasses::RowPasses(Emitter &e)
    : e(e), runs(e.schedule.kind == ScheduleKind::RowColumn ? AxisList() : e.schedule.middle) {
  if (e.schedule.kind == ScheduleKind::Split)
    passes.push_back({Reductions::combinedLater(e)});
  for (unsigned count = passCount(e.body, e.schedule); passes.size() < count;)
    passes.push_back({Reductions::ofPass(e, passes.size())});
  if (needsPassForStreaming())
    passes.push_back({Reductions::ofPass(e, passes.size())});
  // Only the last pass stores, so an update in place cannot overwrite what a pass still needs.
  passes.back().stores = e.body.storesOver(e.body.allAxes());
  for (Pass &pass : passes)
    pass.roots = pass.reductions.operandsAnd(e.body.valuesOf(pass.stores));
  if (e.schedule.kind == ScheduleKind::RowColumn)
    passes.back().roots = Reductions::combinedLater(e).operandsAnd(passes.back().roots);
  walkPasses();
}

/// A reduction ties the lanes to the row, but streaming needs them tied to the addresses. If the
/// rows do not start on cache lines, one more pass over a row that is in cache anyway serves both.
bool RowPasses::needsPassForStreaming() const {
  Size length = e.body.extentOf(e.schedule.inner);
  return passes.size() > 1 && !passes.back().reductions.empty() && !length.exactDiv(kLanes) &&
         llvm::any_of(e.body.storesOver(e.body.allAxes()),
                      [&](unsigned store) { return e.mayStream(store); });
}

bool RowPasses::isWorthKeeping(NodeId id) const {
  if (e.body.nodes[id].type.isInteger(1))
    return false;
  llvm::SmallSetVector<NodeId, 16> recomputed;
  recomputed.insert(id);
  unsigned cost = 0;
  for (size_t next = 0; next < recomputed.size() && cost < kCostWorthKeeping; ++next) {
    const Node &node = e.body.nodes[recomputed[next]];
    if (!(node.axes & setOf(e.schedule.inner)))
      continue;
    const auto *map = node.as<MapNode>();
    const auto *load = node.as<LoadNode>();
    bool isPlainLoad = load && e.accessOf(load->index).pattern != Access::Pattern::Scattered;
    if (kept.contains(recomputed[next]) || isPlainLoad) {
      cost += 1;
      continue;
    }
    cost += map ? infoOf(map->kind).cost : kCostWorthKeeping;
    recomputed.insert_range(node.operands);
  }
  return cost >= kCostWorthKeeping;
}

/// Each pass walks back from its roots, and stops at a costly value that an earlier one computed.
void RowPasses::walkPasses() {
  bool rowStaysInCache =
      e.body.extentOf(setOf(runs) | setOf(e.schedule.inner)).estimate() <= kLongestKeptRow;
  // Whole vectors are saved and restored, and may start anywhere in the run.
  keptRunLength = alignUp(e.body.extentOf(e.schedule.inner), kLanes) + kLanes;
  DenseMap<NodeId, Pass *> firstComputed;
  for (Pass &pass : passes) {
    SmallVector<bool> isNeeded(e.body.nodes.size());
    for (NodeId root : pass.roots)
      isNeeded[root] = true;
    for (NodeId id = e.body.nodes.size(); id-- > 0;) {
      const Node &node = e.body.nodes[id];
      if (!isNeeded[id] || !(node.axes & setOf(e.schedule.inner)))
        continue;
      Pass *first = firstComputed.try_emplace(id, &pass).first->second;
      if (rowStaysInCache && first != &pass && !kept.contains(id) && isWorthKeeping(id)) {
        kept.try_emplace(id,
                         e.scratch(e.body.extentOf(runs) * keptRunLength, registerType(node.type)));
        first->saved.push_back(id);
      }
      if (first != &pass && kept.contains(id)) {
        pass.restored.push_back(id);
        continue;
      }
      pass.cost += node.as<MapNode>() ? infoOf(node.as<MapNode>()->kind).cost : 1;
      for (NodeId operand : node.operands)
        isNeeded[operand] = true;
    }
  }
}

/// Only the first pass reads from memory. So that memory is not idle during the others, each pass
/// fetches a share of a row further on, in proportion to the time that it takes.
void RowPasses::prefetch(unsigned pass) {
  SmallVector<NodeId> loads = loadsToPrefetch(e);
  int64_t pointBytes = 0;
  for (NodeId id : loads)
    pointBytes += byteWidth(e.body.nodes[id].type);
  int64_t runLength = e.body.extentOf(e.schedule.inner).estimate();
  Size rowBytes = e.body.extentOf(runs) * runLength * pointBytes;
  if (passes.size() == 1 || rowAxes.empty() || rowBytes.estimate() > kLongestPrefetchedRowBytes)
    return prefetchAhead(e, kPrefetchDistanceBytes);
  if (loads.empty() || (e.mask() && runLength > kLanes))
    return;

  Size lead = ceilDiv(kRowLeadBytes * std::ssize(loads),
                      e.body.extentOf(runs) * e.body.extentOf(e.schedule.inner) * pointBytes);
  int64_t before = 0;
  int64_t total = 0;
  for (auto [number, other] : llvm::enumerate(passes)) {
    before += number < pass ? other.cost : 0;
    total += other.cost;
  }
  // In 1/256 of the row, which keeps a division out of the loop.
  int64_t start = 256 * before / total;
  int64_t share = 256 * (before + passes[pass].cost) / total - start;
  Int position = (e.extent(e.schedule.inner) * start + e.vectorCounter() * share) / 256;
  Emitter::Scope scope(e);
  e.enter(rowAxes, currentRow + e.size(lead));
  e.enter(e.schedule.inner, position);
  for (NodeId id : loads)
    e.addressOfLoad(id).prefetch(llvm::divideCeil(e.b.lanes * share, 256));
}

Values RowPasses::emitVector(unsigned pass, const Int &run, ValueRange partials) {
  const Pass &current = passes[pass];
  prefetch(pass);
  auto keptAt = [&](NodeId id) {
    return kept.at(id) + (run * e.size(keptRunLength) + e.vectorCounter());
  };
  for (NodeId id : current.restored)
    e.define(id, keptAt(id).loadVector());
  for (NodeId id : current.saved)
    keptAt(id).store(e.vector(id));
  Values next = current.reductions.accumulate(partials, /*guardLanes=*/true);
  if (e.schedule.kind == ScheduleKind::RowColumn && pass + 1 == passes.size())
    Reductions::combinedLater(e).accumulateInMemory(columnOffset + e.vectorCounter());
  e.store(current.stores);
  return next;
}

Size RowPasses::blockCount() const {
  return gk::cpu::RunBlocks(e.body.extentOf(runs), e.body.extentOf(e.schedule.inner)).count;
}

Values RowPasses::emitBlock(unsigned pass, const Int &number) {
  const Reductions &reductions = passes[pass].reductions;
  gk::cpu::RunBlocks blocks(e.body.extentOf(runs), e.body.extentOf(e.schedule.inner));
  auto [group, piece] = e.divide(number, runs, blocks.piecesPerRun);
  Range ofRuns =
      runs.empty() ? Range{0, 1} : Range::piece(group, e.size(blocks.runsPerBlock), e.extent(runs));
  Range ofRun = Range::piece(piece, gk::cpu::kRunPiece, e.extent(e.schedule.inner));
  Values partials =
      forRange(e.b, ofRuns, 1, reductions.emptyPartials(), [&](const Int &run, ValueRange carried) {
        Emitter::Scope scope(e);
        e.enter(runs, run);
        e.hoist(passes[pass].roots);
        return forVectors(e, ofRun, carried,
                          [&](ValueRange values) { return emitVector(pass, run, values); });
      });
  return reductions.combineLanes(partials);
}

void RowPasses::emitStoringPass(unsigned pass) {
  forRange(e.b, {0, e.extent(runs)}, 1, [&](const Int &run) {
    Emitter::Scope scope(e);
    e.enter(runs, run);
    e.hoist(passes[pass].roots);
    forVectors(e, {0, e.extent(e.schedule.inner)}, passes[pass].stores,
               [&] { emitVector(pass, run, {}); });
  });
}

void RowPasses::emitRow(const AxisList &rows, const Int &row, const Int &columnPartials) {
  rowAxes = rows;
  currentRow = row;
  columnOffset = columnPartials;
  for (unsigned pass = 0; pass < passes.size(); ++pass) {
    e.hoist(passes[pass].roots);
    if (passes[pass].reductions.empty())
      emitStoringPass(pass);
    else
      passes[pass].reductions.combineBlocks(
          e.size(blockCount()), /*hasLanes=*/false,
          [&](const Int &block) { return emitBlock(pass, block); });
  }
  e.store(e.body.storesOver(e.body.allAxes() & ~setOf(runs) & ~setOf(e.schedule.inner)));
}

Values RowPasses::emitSplitBlock(const Int &number) {
  e.hoist(passes.front().roots);
  return emitBlock(0, number);
}

} // namespace opweld::codegen::cpu
