// Row: a team of threads takes a row, and each sweep can use the reductions of those before.

#include "codegen/cuda/RowForms.h"
#include "codegen/cuda/RowParts.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct RowScheduler final : GpuScheduler {
  constexpr RowScheduler() : GpuScheduler("row", BodyKind::Rows) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return loopsToReduce(body, Deferred::None);
  }

  Size bytesReadAgain(const Body &body, const Schedule &loops) const override {
    return bytesOfRowsReadAgain(body, loops);
  }

  Occupancy occupancy(const Body &body, const Schedule &loops, const Extents &x) const override {
    RowTeam team = typicalTeam(body, loops);
    if (isTakenInParts(body, loops).estimate() != 0)
      return {kResidentThreads, 2 * kLaunchNanoseconds / kLatencyNanoseconds};
    return {std::ceil(x.outer / estimate(team.perBlock)) * kBlockThreads, estimate(team.rounds())};
  }

  Size emit(Emitter &e) const override {
    Size rows = e.extent(e.schedule.outer);
    auto blocksFor = [&](const RowTeam &team) { return ceilDiv(rows, team.perBlock); };
    Size blocks = forEachRowForm(e, blocksFor, [&](RowSweeps &sweeps) {
      const Size &perBlock = sweeps.team.perBlock;
      sweeps.emitRow(e.enter(e.origin(), e.schedule.outer,
                             e.block() * e.size(perBlock) + sweeps.number,
                             blocksFor(sweeps.team) * perBlock));
    });
    return blocks * (1 - isTakenInParts(e.body, e.schedule));
  }

  std::vector<LaterStep> laterSteps(const Body &body, const Schedule &loops) const override {
    return stepsInParts(body, loops);
  }
};

} // namespace

constexpr const GpuScheduler &kRow = RowScheduler();

} // namespace opweld::codegen::cuda
