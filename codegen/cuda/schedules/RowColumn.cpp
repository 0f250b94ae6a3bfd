// RowColumn: a block takes 64 rows, as many at a time as it has teams. In each step of the last
// sweep the teams leave their terms in shared memory, and a thread for each column adds them.

#include "codegen/cuda/RowForms.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// The sums over a block's rows. They are in registers if rows of a fixed length are, and else in
/// the workspace.
class ColumnSums {
public:
  ColumnSums(Emitter &e, const RowSweeps &sweeps)
      : teams(min(sweeps.team.perBlock, kRowsPerBlock)), e(e), team(sweeps.team),
        reductions(Reductions::combinedLater(e)), width(team.across * team.span),
        turns(ceilDiv(width, kBlockThreads)) {
    if (sweeps.staysInRegisters() && turns.isConstant())
      for (int64_t k = 0; k < team.steps.constant() * turns.constant(); ++k)
        llvm::append_range(held, reductions.emptyPartials(1));
  }

  /// Adds one step of the rows that the teams have, which may be the block's first.
  void add(Point &point, Condition isRow, Condition isFirst, const Int &round, const Int &step) {
    Values own = reductions.operandsAt(point, isRow);
    Exchange terms(e, own, kBlockThreads * team.lanes);
    terms.store(e.id() * team.lanes, own);
    e.barrier();
    auto addTeams = [&](const Int &place, ValueRange sums) {
      return e.repeat(e.size(teams), sums, [&](const Int &number, ValueRange before) {
        return reductions.combine(before, terms.load(number * e.size(width) + place));
      });
    };
    if (held.empty())
      e.repeat(e.size(turns), {}, [&](const Int &turn, ValueRange) {
        atColumn(round, step, turn, [&](const Int &place, const Int &position) {
          Values before = e.branch(
              isFirst, [&] { return reductions.emptyPartials(1); },
              [&] { return reductions.loadPartials(position); });
          reductions.storePartials(position, addTeams(place, before));
        });
        return Values();
      });
    for (int64_t turn = 0; !held.empty() && turn < turns.constant(); ++turn) {
      MutableArrayRef<Value> sums = heldFor(*step.known(), turn);
      Int place = e.id() + turn * kBlockThreads;
      Values after = e.branch(
          isPlace(place), [&] { return addTeams(place, sums); },
          [&] { return llvm::to_vector(sums); });
      llvm::copy(after, sums.begin());
    }
    e.barrier();
  }

  void storeHeld() {
    for (int64_t step = 0; !held.empty() && step < team.steps.constant(); ++step)
      for (int64_t turn = 0; turn < turns.constant(); ++turn)
        atColumn(0, step, turn, [&](const Int &, const Int &position) {
          reductions.storePartials(position, heldFor(step, turn));
        });
  }

  /// By step, turn and reduction.
  Values held;
  /// Those that take rows.
  const Size teams;

private:
  MutableArrayRef<Value> heldFor(int64_t step, int64_t turn) {
    size_t count = reductions.size();
    return MutableArrayRef(held).slice((step * turns.constant() + turn) * count, count);
  }

  Condition isPlace(const Int &place) {
    return width.exactDiv(kBlockThreads) ? Condition() : e.isBelow(place, e.size(width));
  }

  /// If the thread has a column: its place among a team's terms, and among the partial results.
  void atColumn(const Int &round, const Int &step, const Int &turn,
                llvm::function_ref<void(const Int &, const Int &)> use) {
    Int place = turn * kBlockThreads + e.id();
    Int chunk = round * e.size(team.across) + place / team.span;
    Int column = chunk * kElementsPerChunk + step * kLanesPerChunk + place % team.span;
    Int length = e.size(team.length);
    Condition isInside = isPlace(place);
    e.when(e.both(isInside, e.isBelow(column, length)),
           [&] { use(place, e.block() * length + column); });
  }

  Emitter &e;
  const RowTeam &team;
  Reductions reductions;
  /// The columns of one step, and how many of them a thread adds.
  Size width, turns;
};

struct RowColumnScheduler final : RowFormsScheduler {
  constexpr RowColumnScheduler() : RowFormsScheduler("row_column", BodyKind::RowsAndColumns) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return loopsToReduce(body, Deferred::Columns);
  }

  Occupancy occupancy(const Body &body, const Schedule &loops, const Extents &x) const override {
    RowTeam team = typicalTeam(body, loops);
    Size turns = gk::ceilDiv(std::min(x.rows, kRowsPerBlock), team.perBlock);
    return {x.outer * estimate(gk::ceilDiv(x.rows, kRowsPerBlock)) * kBlockThreads,
            estimate(turns * team.rounds())};
  }

  Size blocksFor(const Body &body, const Schedule &loops, const RowTeam &) const override {
    return body.extentOf(loops.outer) * Partials(body, loops).parts;
  }

  void emitBlock(Emitter &e, RowSweeps &sweeps) const override {
    ColumnSums sums(e, sweeps);
    Size rows = e.extent(e.schedule.middle);
    const Size &parts = e.partials.parts;
    Point outer = e.enter(e.origin(), e.schedule.outer, e.block() / e.size(parts),
                          e.extent(e.schedule.outer));
    Int firstRow = e.block() % e.size(parts) * kRowsPerBlock;
    Size turns = ceilDiv(min(rows, kRowsPerBlock), sums.teams);
    bool isWhole = parts * turns * sweeps.team.perBlock == rows;
    auto emitRows = [&](const Int &turn, ValueRange held) {
      Int inBlock = turn * e.size(sums.teams) + sweeps.number;
      Int number = firstRow + inBlock;
      if (!isWhole)
        number = Int(
            e.b, e.select(e.isBelow(inBlock, kRowsPerBlock), e.get(number), e.get(e.size(rows))));
      Point row = e.enter(outer, e.schedule.middle, number, rows + !isWhole);
      sums.held = held;
      sweeps.emitRow(row, [&](Point &point, const Int &round, const Int &step) {
        sums.add(point, row.isInside, e.isEqual(turn, 0), round, step);
      });
      return sums.held;
    };
    sums.held = e.repeat(e.size(turns), Values(sums.held), emitRows);
    sums.storeHeld();
  }
};

} // namespace

constexpr const GpuScheduler &kRowColumn = RowColumnScheduler();

} // namespace opweld::codegen::cuda
