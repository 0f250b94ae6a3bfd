#include "codegen/cuda/RowParts.h"

#include "codegen/cuda/CombiningStep.h"
#include "codegen/cuda/RowSweeps.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

static Int positionOfResults(Emitter &e, const Point &row) {
  return e.size(e.partials.results) + row.loops.front().counter;
}

/// Defines what the sweeps before `sweep` have reduced.
static void loadResults(Emitter &e, Point &row, unsigned sweep) {
  for (unsigned earlier = 0; earlier < sweep; ++earlier) {
    Reductions reductions = Reductions::ofSweep(e, earlier);
    reductions.define(row, reductions.loadPartials(positionOfResults(e, row)));
  }
}

Size emitParts(Emitter &e, unsigned sweep) {
  Size rows = e.extent(e.schedule.outer);
  Size length = e.extent(e.schedule.inner);
  const Size &parts = e.partials.parts;
  auto teamOf = [&](int64_t lanes) {
    return RowTeam(e.extent(e.schedule.middle), length, 0, lanes, /*isSplit=*/true);
  };
  auto blocksFor = [&](int64_t lanes) { return ceilDiv(rows * parts, teamOf(lanes).perBlock); };
  int64_t lanes = lanesToFillDevice(widestRowLanes(e.body, e.schedule, length), length, blocksFor);

  RowSweeps sweeps(e, teamOf(lanes), /*staysInRegisters=*/false);
  Int team = e.block() * e.size(sweeps.team.perBlock) + sweeps.number;
  bool isWhole = blocksFor(lanes) * sweeps.team.perBlock == rows * parts;
  Point row = e.enter(e.origin(), e.schedule.outer, team / e.size(parts), rows + !isWhole);
  loadResults(e, row, sweep);
  sweeps.emitPart(row, sweep, team % e.size(parts), team);
  return blocksFor(lanes);
}

/// After the last sweep it makes the stores that happen once for each row.
static Size endSweep(Emitter &e, unsigned sweep) {
  Reductions reductions = Reductions::ofSweep(e, sweep);
  auto end = [&](Point &row, const Int &rank) {
    if (sweep + 1 < sweepCount(e.body, e.schedule))
      return e.when(e.both(row.isReal, e.isEqual(rank, 0)), [&] {
        reductions.storePartials(positionOfResults(e, row), reductions.resultsAt(row));
      });
    loadResults(e, row, sweep);
    e.storeShared(row, e.body.storesOver(row.bound), rank);
  };
  if (reductions.empty())
    return e.forEachPoint(e.schedule.outer, [&](Point &row) { end(row, 0); });
  return combineRows(e, reductions, end);
}

std::vector<LaterStep> stepsInParts(const Body &body, const Schedule &loops) {
  Size isTaken = isTakenInParts(body, loops);
  std::vector<LaterStep> steps;
  auto add = [&](const char *name, Size (*emit)(Emitter &, unsigned), unsigned sweep) {
    steps.push_back(
        {name + std::to_string(sweep + 1), [=](Emitter &e) { return isTaken * emit(e, sweep); }});
  };
  SmallVector<unsigned> before = sweepsBefore(body, loops);
  for (unsigned sweep = 0; isTaken != 0 && sweep < sweepCount(body, loops); ++sweep) {
    add("parts", emitParts, sweep);
    if (sweep < *llvm::max_element(before) || !body.storesOver(setOf(loops.outer)).empty())
      add("combine", endSweep, sweep);
  }
  return steps;
}

} // namespace opweld::codegen::cuda
