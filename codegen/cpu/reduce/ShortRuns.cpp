#include "codegen/cpu/reduce/ShortRuns.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "codegen/cpu/reduce/RowBlocks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// The runs that are added between loading a partial result and storing it.
constexpr int64_t kRunsAtOnce = 8;
/// About the columns of a Split's task. A Row's has only 16 rows, to leave tasks for all threads.
constexpr int64_t kSplitColumns = 1024;

/// The loop that takes the runs of all rows end to end.
AxisList columnsOf(const Schedule &schedule) {
  AxisList columns = schedule.outer;
  llvm::append_range(columns, schedule.inner);
  return columns;
}

class ShortRuns {
public:
  explicit ShortRuns(Emitter &e);
  Size emitTasks();

private:
  /// A value of each row, repeated for each of its columns.
  struct Staged {
    Pointer values;
    const Sweep *firstUser;
  };

  /// Where the columns' partials of the k-th reduction are for block `band`.
  Pointer partialsOf(size_t k, NodeId id, const Int &band);
  void sweepBlock(const Sweep &sweep, const Int &band);
  /// The partial results of a block of the row whose columns start at `first`.
  Values combineLanes(const Reductions &reductions, const Int &band, const Int &first);
  void forRows(llvm::function_ref<void(const Int &row, const Int &first)> body);
  /// Stages the values of the current row that `sweep` is the first to need.
  void stageFor(const Sweep &sweep, const Int &first);
  void emitWholeRows();
  void emitSplitBlock(const Int &band);

  /// The first computes what there is one of for each row, and the second the vectors of columns.
  Emitter &e;
  Stage acrossRows;
  Emitter across;
  SweepPlan plan;
  /// Scratch memory is reserved even where the run-time length turns out longer.
  Size length, rowsPerTask, room;
  SmallVector<Pointer> partials;
  llvm::SmallMapVector<NodeId, Staged, 4> staged;
  Range rows;
};

ShortRuns::ShortRuns(Emitter &e)
    : e(e), acrossRows{.body = e.body,
                       .schedule = {.middle = e.schedule.middle,
                                    .inner = columnsOf(e.schedule),
                                    .deferred = e.schedule.deferred}},
      across(e.function, acrossRows, e.options),
      plan(
          across, [&](const Node &node) { return (node.axes & ~setOf(e.schedule.outer)) != 0; },
          std::nullopt, /*storesApart=*/false),
      length(min(e.body.extentOf(e.schedule.inner), kLanes)),
      rowsPerTask(e.schedule.hasCombiningStep()
                      ? kLanes * floorDiv(kSplitColumns / kLanes, max(length, 1))
                      : kLanes),
      room(rowsPerTask * length + kLanes) {
  across.limitLanes(kLanes);
  across.goesDownStrips = true;
  auto reserve = [&](NodeId id, const Sweep &first) {
    if (!staged.contains(id))
      staged.insert({id, {e.scratch(room, storageType(e.body.nodes[id].type)), &first}});
  };
  Size blocks = e.schedule.hasCombiningStep() ? 1 : blockCount(e);
  for (const Sweep &sweep : plan.sweeps) {
    while (partials.size() < sweep.reductions.size())
      partials.push_back(e.scratch(blocks * room, e.b.getI64Type()));
    for (NodeId id : sweep.given)
      if (!e.body.nodes[id].as<ConstantNode>())
        reserve(id, sweep);
    for (NodeId id : sweep.reductions.nodes())
      if (&sweep != &plan.sweeps.back())
        reserve(id, (&sweep)[1]);
  }
}

Pointer ShortRuns::partialsOf(size_t k, NodeId id, const Int &band) {
  Pointer all = partials[k].as(Accumulator(e.b, e.body.nodes[id]).partialType());
  return e.schedule.hasCombiningStep() ? all : all + band * e.size(room);
}

void ShortRuns::sweepBlock(const Sweep &sweep, const Int &band) {
  Range columns{rows.begin * e.size(length), rows.end * e.size(length)};
  auto places = [&](const Int &column) {
    SmallVector<Pointer> all;
    for (auto [k, id] : llvm::enumerate(sweep.reductions.nodes()))
      all.push_back(partialsOf(k, id, band) + (column - columns.begin));
    return all;
  };
  auto storeAll = [&](const Int &column, ValueRange values) {
    for (auto [place, value] : llvm::zip(places(column), values))
      place.store(value);
  };
  auto addRun = [&](const Int &run, ValueRange before) {
    for (const Pointer &ahead :
         addressesToPrefetch(across, {{e.schedule.middle, run + 2 * kRunsAtOnce}}))
      ahead.prefetchVector();
    Values after = sweep.reductions.accumulate(before);
    across.store(sweep.stores);
    return after;
  };
  forRange(e.b, columns, kLanes,
           [&](const Int &column) { storeAll(column, sweep.reductions.emptyPartials()); });
  Range runs = rowsOfBlock(e, band);
  forRange(e.b, runs, kRunsAtOnce, [&](const Int &first) {
    forVectors(across, columns, {}, [&] {
      Int column = across.vectorCounter();
      for (const auto &[id, value] : staged)
        if (llvm::is_contained(sweep.given, id))
          across.define(id, emitDecode(e.b, (value.values + (column - columns.begin)).loadVector(),
                                       e.body.nodes[id].type));
      Values before = llvm::map_to_vector(places(column), [](auto &at) { return at.loadVector(); });
      storeAll(column,
               descend(across, {first, min(first + kRunsAtOnce, runs.end)}, before, addRun));
    });
  });
}

Values ShortRuns::combineLanes(const Reductions &reductions, const Int &band, const Int &first) {
  Values lanes = reductions.emptyPartials();
  Value isOwn = firstLanes(e.b, e.size(length));
  for (auto [k, id] : llvm::enumerate(reductions.nodes()))
    lanes[k] = arith::SelectOp::create(e.b, isOwn, (partialsOf(k, id, band) + first).loadVector(),
                                       lanes[k]);
  return reductions.combineLanes(lanes);
}

void ShortRuns::forRows(llvm::function_ref<void(const Int &, const Int &)> body) {
  forRange(e.b, rows, 1, [&](const Int &row) {
    Emitter::Scope scope(e);
    e.enter(e.schedule.outer, row);
    body(row, (row - rows.begin) * e.size(length));
  });
}

/// The next row overwrites what is too much.
void ShortRuns::stageFor(const Sweep &sweep, const Int &first) {
  for (const auto &[id, value] : staged)
    if (value.firstUser == &sweep)
      (value.values + first).store(splat(e.b, emitEncode(e.b, e.value(id), e.body.nodes[id].type)));
}

void ShortRuns::emitWholeRows() {
  for (auto [number, sweep] : llvm::enumerate(plan.sweeps)) {
    forRange(e.b, {0, e.size(blockCount(e))}, 1, [&](const Int &band) { sweepBlock(sweep, band); });
    forRows([&](const Int &, const Int &first) {
      for (const auto &[id, value] : staged)
        if (value.firstUser <= &sweep)
          e.define(id, emitDecode(e.b, (value.values + first).load(), e.body.nodes[id].type));
      Reductions reductions = Reductions::ofSweep(e, number);
      if (!reductions.empty())
        reductions.combineBlocks(
            blockCount(e), [&](const Int &band) { return combineLanes(reductions, band, first); });
      if (&sweep == &plan.sweeps.back())
        e.store(e.body.storesOver(setOf(e.schedule.outer)));
      else
        stageFor(plan.sweeps[number + 1], first);
    });
  }
}

void ShortRuns::emitSplitBlock(const Int &band) {
  sweepBlock(plan.sweeps.front(), band);
  Reductions reductions = Reductions::combinedLater(e);
  forRows([&](const Int &row, const Int &first) {
    reductions.storePartials(row * e.size(blockCount(e)) + band,
                             combineLanes(reductions, band, first));
  });
}

Size ShortRuns::emitTasks() {
  Size bands = e.schedule.hasCombiningStep() ? blockCount(e) : 1;
  Size tasks = ceilDiv(e.body.extentOf(e.schedule.outer), rowsPerTask) * bands;
  e.forTasks(tasks, [&](const Int &task) {
    rows = Range::piece(task / e.size(bands), e.size(rowsPerTask), e.extent(e.schedule.outer));
    forRows([&](const Int &, const Int &first) { stageFor(plan.sweeps.front(), first); });
    if (e.schedule.hasCombiningStep())
      emitSplitBlock(task % e.size(bands));
    else
      emitWholeRows();
  });
  return tasks;
}

} // namespace

Size hasShortRuns(const Body &body, const Schedule &schedule) {
  AxisList columns = columnsOf(schedule);
  auto runsThrough = [&](const Index &index) {
    SmallVector<Digit, 2> digits = digitsOf(body, index, columns);
    return index.nodes.empty() && digits.size() == 1 && digits.front().stride == 1;
  };
  bool suits = !schedule.outer.empty() && !schedule.middle.empty();
  for (const Node &node : body.nodes) {
    const auto *load = node.as<LoadNode>();
    if ((node.axes & setOf(columns)) && (node.axes & ~setOf(schedule.outer)))
      suits &= load ? runsThrough(load->index) : !node.as<IndexNode>();
  }
  for (unsigned store : body.storesOver(body.allAxes()))
    suits &= runsThrough(body.stores[store].index);
  Size length = body.extentOf(schedule.inner);
  return suits && !length.exactDiv(2 * kLanes) ? min(length, 1) - exceeds(length, kLanes) : 0;
}

Size emitShortRuns(Emitter &e) { return ShortRuns(e).emitTasks(); }

} // namespace opweld::codegen::cpu
