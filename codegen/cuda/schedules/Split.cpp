// Split: a team takes a part of a row, and its number is the place of its partial results.

#include "codegen/cuda/RowForms.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct SplitScheduler final : GpuScheduler {
  constexpr SplitScheduler() : GpuScheduler("split", BodyKind::Rows) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return loopsToReduce(body, Deferred::All);
  }

  Occupancy occupancy(const Body &body, const Schedule &loops, const Extents &x) const override {
    RowTeam team = typicalTeam(body, loops);
    return {x.outer * estimate(team.bands * team.stretches * team.threads), estimate(team.turns)};
  }

  Size emit(Emitter &e) const override {
    Size rows = e.extent(e.schedule.outer);
    const Size &parts = e.partials.parts;
    auto blocksFor = [&](const RowTeam &team) { return ceilDiv(rows * parts, team.perBlock); };
    return forEachRowForm(e, blocksFor, [&](RowSweeps &sweeps) {
      const Size &perBlock = sweeps.team.perBlock;
      Int team = e.block() * e.size(perBlock) + sweeps.number;
      bool isWhole = blocksFor(sweeps.team) * perBlock == rows * parts;
      Point row = e.enter(e.origin(), e.schedule.outer, team / e.size(parts), rows + !isWhole);
      sweeps.emitPart(row, team % e.size(parts), team);
    });
  }
};

} // namespace

constexpr const GpuScheduler &kSplit = SplitScheduler();

} // namespace opweld::codegen::cuda
