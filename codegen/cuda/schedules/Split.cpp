// Split: a team takes a part of a row, and its number is the place of its partial results.

#include "codegen/cuda/RowForms.h"
#include "codegen/cuda/RowParts.h"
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

  Size emit(Emitter &e) const override { return emitParts(e, 0); }
};

} // namespace

constexpr const GpuScheduler &kSplit = SplitScheduler();

} // namespace opweld::codegen::cuda
