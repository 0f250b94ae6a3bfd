#include "passes/fuse/GpuCost.h"

#include "ir/kernel/Access.h"
#include "ir/kernel/GpuOrder.h"
#include "ir/kernel/Traffic.h"

using namespace opweld::gk;

namespace opweld {
namespace {

/// Round numbers for a device of the H100's size. None of them has been measured on one.
constexpr double kLaunchNanoseconds = 2500;
constexpr double kBytesPerNanosecond = 3000;
constexpr double kInstructionsPerNanosecond = 25000;
constexpr double kLatencyNanoseconds = 600;
constexpr double kResidentThreads = 132 * 1024;
constexpr double kCacheBytes = 32 << 20;
/// Arithmetic and latency hide behind memory traffic, but not wholly.
constexpr double kUnhiddenShare = 0.1;
/// What an access costs when neighbouring threads touch different 32-byte sectors.
constexpr double kUncoalescedPenalty = 4;
constexpr double kSectorBytes = 32;
/// A thread takes vectors of about this many elements, and loads this many vectors at once.
constexpr int64_t kLanes = 4;
constexpr double kLoadsInFlight = 4;
/// Instructions for each element.
constexpr double kLongBody = 48;
constexpr int64_t kTileSide = 32;

double estimate(const Size &size) { return static_cast<double>(size.estimate()); }

double instructions(const Body &body, const Schedule &loops) {
  double count = 0;
  for (const Node &node : body.nodes) {
    const auto *map = node.as<MapNode>();
    double cost = map ? instructionsOf(body, node) : 1;
    // A thread computes for itself what its neighbours compute too.
    double uses = estimate(product(body.extents));
    if (!node.as<ReduceNode>() && (!loops.depth.empty() || !body.serials().empty()))
      uses = estimate(body.extentOf(node.axes));
    else if (loops.kind != ScheduleKind::Map && !(node.axes & setOf(loops.middle)))
      uses /= std::min(estimate(body.extentOf(loops.middle)), 16.0);
    count += node.axes & setOf(loops.inner) ? cost * uses : cost * uses / kLanes;
  }
  return count;
}

/// How the main step is spread over the device.
struct Spread {
  double threads = 0;
  /// The times in a row that a thread waits for memory, in each pass.
  double waits = 1;
};

Spread spreadOf(const Body &body, const Schedule &loops) {
  double outer = estimate(body.extentOf(loops.outer));
  int64_t rows = body.extentOf(loops.middle).estimate();
  int64_t length = body.extentOf(loops.inner).estimate();
  double vectors = estimate(ceilDiv(length, kLanes));
  double rowThreads = estimate(ceilDiv(gpu::laneCount(length), kLanes));
  double rowWaits = std::ceil(vectors / rowThreads / kLoadsInFlight);
  double chunkRows = estimate(min(gpu::rowsPerChunk(rows), rows));
  double chunks = estimate(ceilDiv(rows, gpu::rowsPerChunk(rows)));
  // A long body is unrolled less, and so waits more often.
  double perRow = instructions(body, loops) / std::max(1.0, estimate(product(body.extents)));
  double chunkWaits = std::ceil(chunkRows / (perRow > kLongBody ? 2 : kLoadsInFlight));
  switch (loops.kind) {
  case ScheduleKind::Map:
    return {vectors};
  case ScheduleKind::Transpose:
    return {outer * estimate(ceilDiv(rows, kTileSide) * ceilDiv(length, kTileSide)) *
            gpu::kBlockThreads};
  case ScheduleKind::Row:
    return {outer * rowThreads, rowWaits};
  case ScheduleKind::Split: {
    double pieces = estimate(ceilDiv(length, gpu::kMaxLanes * gpu::kStepsPerChunk));
    return {outer * pieces * rowThreads, std::ceil(rowWaits / std::max(1.0, pieces))};
  }
  case ScheduleKind::Strip:
    return {vectors * std::min<double>(chunks, gpu::kMaxSlots),
            std::ceil(chunks / gpu::kMaxSlots) * chunkWaits};
  case ScheduleKind::Column:
    return {vectors * chunks, chunkWaits};
  case ScheduleKind::RowColumn:
    return {outer * chunks * rowThreads, chunkRows * rowWaits};
  case ScheduleKind::Contraction:
    return {outer * estimate(ceilDiv(rows, kLanes)) * vectors,
            estimate(ceilDiv(body.extentOf(loops.depth), 4 * kLanes))};
  case ScheduleKind::Scan:
  case ScheduleKind::Scatter:
  case ScheduleKind::Segment:
  case ScheduleKind::TopK:
    return {outer * estimate(length), estimate(rows) / kLoadsInFlight};
  }
  llvm_unreachable("unknown schedule");
}

/// The sectors that are moved for a small part of their bytes.
double wastedBytes(const Body &body, const Schedule &loops) {
  double bytes = 0;
  forEachAccess(body, setOf(loops.inner), [&](const Index &index, mlir::Type element) {
    auto width = static_cast<double>(byteWidth(element));
    double stride = std::abs(estimate(index.strideOf(loops.inner.back())));
    if (stride * width < kSectorBytes || isTurned(body, loops, index))
      return;
    double elements = 1;
    for (const Index::Term &term : index.axes)
      elements *= estimate(body.extents[term.id]);
    bytes += elements * width * (kUncoalescedPenalty - 1);
  });
  return bytes;
}

/// A reduction of run-time length may be far longer than estimated. In one pass, the schedule with
/// a combining step then still fills the device, and costs only a launch if not.
bool mayOutgrowItsThreads(const Body &body, const Schedule &loops) {
  if (passCount(body, loops) > 1)
    return false;
  if (loops.kind == ScheduleKind::Strip)
    return !body.extentOf(loops.middle).isConstant();
  Size rows = body.extentOf(loops.outer);
  return loops.kind == ScheduleKind::Row && !body.extentOf(loops.inner).isConstant() &&
         rows.isConstant() && estimate(rows) * gpu::kBlockThreads < kResidentThreads;
}

} // namespace

double gpuNanoseconds(const Body &body, const Schedule &schedule) {
  Schedule loops = gpu::flatten(schedule);
  Traffic traffic(body);
  gpu::Partials partials(body, schedule);
  Spread spread = spreadOf(body, loops);
  double waves = std::max(1.0, spread.threads / kResidentThreads);
  double read = estimate(traffic.read);
  double bytes =
      read + estimate(traffic.written) + 2 * estimate(partials.bytes) + wastedBytes(body, loops);
  // Later passes find their slice in registers or in the cache, unless it is too large.
  double rereads = read / waves > kCacheBytes ? passCount(body, schedule) - 1 : 0;
  double passes = spread.waits > 1 ? passCount(body, schedule) : 1;

  std::array times{(bytes + read * rereads) / kBytesPerNanosecond,
                   instructions(body, loops) / kInstructionsPerNanosecond,
                   waves * passes * spread.waits * kLatencyNanoseconds};
  llvm::sort(times);
  double time = kLaunchNanoseconds + times[2] + kUnhiddenShare * times[1];
  if (mayOutgrowItsThreads(body, loops))
    return time + 2 * kLaunchNanoseconds;
  if (!hasCombiningStep(schedule.kind))
    return time;
  double waits = std::ceil(estimate(partials.chunks) / gpu::kMaxSlots / kLoadsInFlight);
  return time + kLaunchNanoseconds + waits * kLatencyNanoseconds;
}

bool fitsGpuParameters(const Body &body) {
  // For the loops, the partial results and the grid.
  constexpr size_t kReserved = 64;
  llvm::SmallVector<Size> sizes;
  auto note = [&](const Size &size) {
    if (!size.isConstant() && !llvm::is_contained(sizes, size))
      sizes.push_back(size);
  };
  forEachAccess(body, body.allAxes(), [&](const Index &index, mlir::Type) {
    note(index.offset);
    for (const Index::Term &term : llvm::concat<const Index::Term>(index.axes, index.nodes))
      note(term.stride);
  });
  size_t indices = llvm::count_if(body.nodes, [](const Node &n) { return n.as<IndexNode>(); });
  return body.inputs.size() + body.stores.size() + body.reductions().size() +
             2 * (sizes.size() + (sizes.empty() ? 0 : indices)) + kReserved <=
         gpu::kMaxWords;
}

} // namespace opweld
