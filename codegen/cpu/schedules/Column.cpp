// Column: a task is a piece of the columns of one block of rows. If it stores, it goes row after
// row, as memory lies.

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/cost/Instructions.h"
#include "codegen/cpu/emit/Forms.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/reduce/RowBlocks.h"
#include "codegen/cpu/reduce/Slabs.h"
#include "codegen/cpu/reduce/Strips.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Up to this width, a band is prefetched as it lies in memory, and not as it will be read.
constexpr int64_t kLinearColumns = 512;

/// Groups fill the lanes, but go through memory once more. With little arithmetic to spare, that
/// pays only for the shortest rows.
int64_t longestGroupedRow(const Body &body) {
  constexpr double kLittleArithmetic = 4;
  double cost = 0;
  for (const Node &node : body.nodes)
    cost += node.axes == body.allAxes() ? arithmeticCost(body, node, kLanes) : 0;
  return cost <= kLittleArithmetic && body.storesOver(body.allAxes()).empty() ? kLanes / 2
                                                                              : 2 * kLanes;
}

/// The loads whose mask is slow, and which can do without one by reading on into the next rows.
SmallVector<NodeId> loadsThatReadOn(const Emitter &e) {
  AxisList flat = e.schedule.middle;
  llvm::append_range(flat, e.schedule.inner);
  SmallVector<NodeId> loads;
  for (auto [id, node] : llvm::enumerate(e.body.nodes))
    if (const auto *load = node.as<LoadNode>();
        load && e.mask() && !e.b.set->hasCheapMasks && node.operands.empty())
      if (SmallVector<Digit, 2> digits = digitsOf(e.body, load->index, flat);
          digits.size() == 1 && digits.front().stride == 1 &&
          (byteWidth(node.type) < 4 || !e.b.set->hasMasks))
        loads.push_back(id);
  return loads;
}

/// Adds `rows` to the partial results at `offset`, a few rows at a time, so that those are loaded
/// and stored less often than the operands.
void addInBands(Emitter &e, const Range &rows, const Range &columns, const Int &offset) {
  const Schedule &schedule = e.schedule;
  Reductions reductions = Reductions::combinedLater(e);
  Size width = e.body.extentOf(schedule.inner);
  // A band's rows of all operands may fall into one set of the first cache.
  int64_t band = loadsToPrefetch(e).size() == 1 ? 2 * kRowsPerBand : kRowsPerBand;
  Size isWide = exceeds(width, kNarrowColumns);
  Int height = e.size(kRowsPerBlock - isWide * (kRowsPerBlock - band));
  Int lead = height * ceilDiv(kElementsPerGroup, height * e.size(width));
  Size isLinear = 1 - exceeds(width, kLinearColumns);
  forRange(e.b, {0, ceilDiv(rows.end - rows.begin, height)}, 1, [&](const Int &number) {
    Int first = rows.begin + number * height;
    auto prefetch = [&](const Int &row) {
      if (prefetchesWholeRows(e))
        return Share().prefetch(
            addressesToPrefetch(e, {{schedule.middle, first + lead}, {schedule.inner, 0}}), 0,
            e.vectorCounter() * (1 + e.size(isLinear) * (height - 1)) +
                (row - first) * e.size(isLinear * e.b.lanes + (1 - isLinear) * width),
            e.b.lanes);
      for (const Pointer &ahead : addressesToPrefetch(e, {{schedule.middle, row + lead}}))
        ahead.prefetchVector();
    };
    forVectors(e, columns, {}, [&] {
      e.hoist(reductions.operandsAnd());
      Int place = offset + e.vectorCounter();
      auto add = [&](const Range &some, ValueRange before, ArrayRef<NodeId> unmasked) {
        return descend(e, some, before, [&](const Int &row, ValueRange partials) {
          prefetch(row);
          for (NodeId id : unmasked)
            e.define(id, emitDecode(e.b, e.addressOfLoad(id).loadVector(), e.body.nodes[id].type));
          return reductions.accumulate(partials);
        });
      };
      Range left{first, min(first + height, rows.end)};
      Values partials = reductions.loadPartials(place);
      // The last rows have too few after them.
      if (SmallVector<NodeId> loads = loadsThatReadOn(e); !loads.empty()) {
        left.begin = max(first, min(left.end, e.extent(schedule.middle) - kLanes));
        partials = add({first, left.begin}, partials, loads);
      }
      reductions.storePartials(place, add(left, partials, {}));
    });
  });
}

/// 1 if run-time sizes leave so few rows that partial results would be most of the work. The kernel
/// then runs as a Strip, and its combining step has no tasks.
Size runsAsStrip(const Body &body, const Schedule &schedule) {
  Size rows = body.extentOf(schedule.middle);
  Size row = body.extentOf(body.allAxes() & ~setOf(schedule.middle));
  bool isWorthCode = !rows.isConstant() && (!row.isConstant() || row.constant() > kElementsPerTask);
  Size hasFewRows = isWorthCode ? 1 - exceeds(rows, kRowsInStep) : 0;
  Size slabs = suitsSlabs(body, schedule);
  return slabs.isConstant() ? hasFewRows : max(hasFewRows, slabs);
}

Size emitBlocks(Emitter &e) {
  Reductions reductions = Reductions::combinedLater(e);
  SmallVector<unsigned> stores = e.body.storesOver(e.body.allAxes());
  SmallVector<NodeId> roots = reductions.operandsAnd(e.body.valuesOf(stores));
  Size width = e.body.extentOf(e.schedule.inner);
  Size pieces = ceilDiv(width, kElementsPerTask);
  Size tasks = e.body.extentOf(e.schedule.outer) * blockCount(e) * pieces;
  e.forTasks(tasks, [&](const Int &task) {
    Int block = task / e.size(pieces);
    Range rows = enterBlock(e, block);
    Range columns = Range::piece(task % e.size(pieces), kElementsPerTask, e.size(width));
    Int offset = block * e.size(width);
    e.hoist(roots);
    clearPartials(e, offset, columns);
    if (stores.empty())
      return addInBands(e, rows, columns, offset);
    forRange(e.b, rows, 1, [&](const Int &row) {
      Emitter::Scope scope(e);
      e.enter(e.schedule.middle, row);
      e.hoist(roots);
      forVectors(e, columns, stores, [&] {
        prefetchAhead(e, kPrefetchDistanceBytes);
        reductions.accumulateInMemory(offset + e.vectorCounter());
        e.store(stores);
      });
    });
  });
  return tasks;
}

struct ColumnScheduler final : CpuScheduler {
  constexpr ColumnScheduler() : CpuScheduler("column", BodyKind::Columns) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return withBestInnerLoop(body, reductionLoops(body, Deferred::All));
  }

  std::optional<RowGroups> groups(const Body &body, const Schedule &schedule) const override {
    Size length = body.extentOf(schedule.inner);
    if (length.exactDiv(kLanes))
      return std::nullopt;
    std::optional<RowGroups> rows = RowGroups::upTo(longestGroupedRow(body), body, schedule);
    if (rows)
      rows->applies *= 1 - runsAsStrip(body, schedule);
    return rows;
  }

  int64_t prefetchingBytes(const CoreTuning &core) const override {
    return core.columnPrefetchingBytes;
  }

  Size emit(Emitter &e) const override {
    auto emitStrip = [&] {
      Stage stage{.body = e.body, .schedule = e.schedule};
      stage.schedule.deferred = Deferred::None;
      Emitter whole(e.function, stage, e.options);
      return emitStrips(whole);
    };
    return emitEither(e, runsAsStrip(e.body, e.schedule), emitStrip, [&] { return emitBlocks(e); });
  }

  Size emitCombiningStep(Emitter &e) const override {
    return combineRowBlocks(e) * (1 - runsAsStrip(e.body, e.schedule));
  }
};

} // namespace

constexpr const CpuScheduler &kColumn = ColumnScheduler();

} // namespace opweld::codegen::cpu
