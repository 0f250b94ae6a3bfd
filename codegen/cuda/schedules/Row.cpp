// Row: a team of threads takes a row, and each sweep can use the reductions of those before.

#include "codegen/cuda/RowForms.h"
#include "codegen/cuda/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

struct RowScheduler final : RowFormsScheduler {
  constexpr RowScheduler() : RowFormsScheduler("row", BodyKind::Rows) {}

  llvm::Expected<Schedule> arrange(const Body &body) const override {
    return loopsToReduce(body, Deferred::None);
  }

  Occupancy occupancy(const Body &body, const Schedule &loops, const Extents &x) const override {
    RowTeam team = typicalTeam(body, loops);
    if (isTakenInParts(body, loops).estimate() != 0)
      return {kResidentThreads, 2 * kLaunchNanoseconds / kLatencyNanoseconds};
    return {std::ceil(x.outer / estimate(team.perBlock)) * kBlockThreads, estimate(team.rounds())};
  }

  Size blocksFor(const Body &body, const Schedule &loops, const RowTeam &team) const override {
    return ceilDiv(body.extentOf(loops.outer), team.perBlock);
  }

  void emitBlock(Emitter &e, RowSweeps &sweeps) const override {
    const Size &perBlock = sweeps.team.perBlock;
    sweeps.emitRow(e.enter(e.origin(), e.schedule.outer,
                           e.block() * e.size(perBlock) + sweeps.number,
                           blocksFor(e.body, e.schedule, sweeps.team) * perBlock));
  }
};

} // namespace

constexpr const GpuScheduler &kRow = RowScheduler();

} // namespace opweld::codegen::cuda
