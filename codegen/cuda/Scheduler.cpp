#include "codegen/cuda/Scheduler.h"

#include "codegen/cuda/CombiningStep.h"
#include "codegen/cuda/Rounds.h"
#include "codegen/cuda/Teams.h"
#include "ir/SumOrder.h"
#include "ir/kernel/Access.h"
#include "ir/kernel/Traffic.h"

using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// For the same nominal device as `kResidentThreads`.
constexpr double kBytesPerNanosecond = 3000;
constexpr double kInstructionsPerNanosecond = 25000;
/// Arithmetic and latency hide behind memory traffic, but not wholly.
constexpr double kUnhiddenShare = 0.1;
/// What an access costs when neighbouring threads touch different 32-byte sectors.
constexpr double kUncoalescedPenalty = 4;

double instructions(const Body &body, const Schedule &loops) {
  // Each sweep of a body that is too large for registers starts from the loads again.
  llvm::SmallVector<int64_t> sweeps(body.nodes.size(), 1);
  if (sweepCount(body, loops) > 1 && !fitsRegisters(body, loops, kStepsPerChunk))
    sweeps = sweepsThatNeed(body, loops);
  double count = 0;
  for (auto [node, times] : llvm::zip(body.nodes, sweeps)) {
    const auto *map = node.as<MapNode>();
    double cost = map ? instructionsOf(body, node) : 1;
    if (node.axes == body.allAxes())
      cost *= std::max<int64_t>(times, 1);
    // A thread computes for itself what its neighbours compute too.
    double uses = estimate(product(body.extents));
    if (!node.as<ReduceNode>() && (!loops.depth.empty() || !body.serials().empty()))
      uses = estimate(body.extentOf(node.axes));
    else if (!(node.axes & setOf(loops.middle)))
      uses /= std::min(estimate(body.extentOf(loops.middle)), 16.0);
    count += node.axes & setOf(loops.inner) ? cost * uses : cost * uses / kTypicalLanes;
  }
  return count;
}

/// The sectors that are moved for a small part of their bytes.
double wastedBytes(const Body &body, const Schedule &loops) {
  double bytes = 0;
  forEachAccess(body, setOf(loops.inner), [&](const Index &index, mlir::Type element) {
    auto width = static_cast<double>(byteWidth(element));
    double stride = std::abs(estimate(index.strideOf(loops.inner.back())));
    if (stride * width < kSectorBytes || isTransposed(body, loops, index))
      return;
    double elements = 1;
    for (const Index::Term &term : index.axes)
      elements *= estimate(body.extents[term.id]);
    bytes += elements * width * (kUncoalescedPenalty - 1);
  });
  return bytes;
}

} // namespace

Extents::Extents(const Body &body, const Schedule &loops)
    : outer(estimate(body.extentOf(loops.outer))), rows(body.extentOf(loops.middle).estimate()),
      length(body.extentOf(loops.inner).estimate()),
      vectors(estimate(gk::ceilDiv(length, kTypicalLanes))) {}

double GpuScheduler::nanoseconds(const Body &body, const Schedule &loops) const {
  Traffic traffic(body);
  Partials partials(body, loops);
  Occupancy load = occupancy(body, loops, Extents(body, loops));
  double waves = std::max(1.0, load.threads / kResidentThreads);
  double bytes = estimate(traffic.read + bytesReadAgain(body, loops) + traffic.written) +
                 2 * estimate(workspaceBytes(body, loops)) + wastedBytes(body, loops);
  double sweeps = load.waits > 1 ? sweepCount(body, loops) : 1;
  // The multiprocessors that have work, on average until the last block ends.
  double blocks = std::max(1.0, std::ceil(load.threads / kBlockThreads));
  double busy = blocks / std::ceil(blocks / kMultiprocessors);

  std::array times{bytes / kBytesPerNanosecond * kMultiprocessors / busy,
                   instructions(body, loops) / kInstructionsPerNanosecond * kMultiprocessors / busy,
                   waves * sweeps * load.waits * kLatencyNanoseconds};
  llvm::sort(times);
  double time = kLaunchNanoseconds + times[2] + kUnhiddenShare * times[1];
  // With several sweeps there is no schedule with a combining step to prefer.
  if (load.mayOutgrowItsThreads && sweepCount(body, loops) == 1)
    return time + 2 * kLaunchNanoseconds;
  if (!loops.hasCombiningStep())
    return time;
  double waits = std::ceil(estimate(partials.parts) / kBlockThreads / kChildrenPerNode);
  return time + kLaunchNanoseconds + waits * kLatencyNanoseconds;
}

std::vector<LaterStep> GpuScheduler::laterSteps(const Body &, const Schedule &loops) const {
  if (!loops.hasCombiningStep())
    return {};
  return {{"combine", emitCombiningStep}};
}

Size GpuScheduler::workspaceBytes(const Body &body, const Schedule &loops) const {
  return Partials(body, loops).bytes;
}

llvm::Expected<Schedule> GpuScheduler::flatten(llvm::Expected<Schedule> loops,
                                               AxisList Schedule::*from) {
  if (loops) {
    AxisList above = std::exchange(*loops.*from, {});
    loops->inner.insert(loops->inner.begin(), above.begin(), above.end());
  }
  return loops;
}

} // namespace opweld::codegen::cuda
