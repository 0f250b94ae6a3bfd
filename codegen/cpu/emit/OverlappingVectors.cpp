#include "codegen/cpu/emit/OverlappingVectors.h"

#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/emit/VectorLoop.h"
#include "ir/kernel/Traffic.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// A shorter run loses more by the extra vector at its start than it gains by alignment.
constexpr int64_t kShortestAlignedRun = 256;
/// A tap that follows another by at most this much finds its lines in the core's cache.
constexpr int64_t kMaxTrailingBytes = 256 << 10;
constexpr int64_t kTapPrefetchBytes = 2048;

/// An element is computed twice, and by two tasks where the last piece is shorter than a vector.
/// Both store the same value, unless the first has changed what the second loads.
bool canOverlap(const Emitter &e) {
  bool isPlain = !llvm::is_contained(e.options.isInPlace, true);
  e.forEachLaneAccess([&](const Index &index, Type) {
    Access access = e.accessOf(index);
    isPlain &= access.pattern != Access::Pattern::Scattered && !access.isPiecewise;
  });
  return isPlain;
}

int64_t lanesFor(const Emitter &e, const Size &length) {
  if (length.isConstant() && length.constant() < kShortestAlignedRun)
    return std::min<int64_t>(kLanes, llvm::bit_floor<uint64_t>(length.constant()));
  // A run that is shorter than one vector is masked, and a run-time length may be any.
  return std::min(lanesOfMainLoop(e), length.isConstant() ? kLongestVector : kLongVector);
}

/// The load that is aligned whenever the most accesses are, if all buffers start on a cache line.
std::optional<NodeId> loadToAlign(const Emitter &e) {
  auto isWhole = [&](const Size &elements, Type type) {
    return elements.estimate() * byteWidth(type) % e.b.set->registerBytes == 0;
  };
  std::optional<NodeId> best;
  int mostVotes = 1;
  for (auto [id, node] : llvm::enumerate(e.body.nodes)) {
    const auto *load = node.as<LoadNode>();
    if (!load || !node.operands.empty() ||
        e.accessOf(load->index).pattern != Access::Pattern::Contiguous)
      continue;
    int votes = 0;
    e.forEachLaneAccess([&](Index distance, Type element) {
      distance.add(load->index, -1);
      votes += isWhole(distance.offset, element) &&
               llvm::all_of(distance.axes,
                            [&](const auto &term) { return isWhole(term.stride, element); });
    });
    if (votes > mostVotes)
      std::tie(best, mostVotes) = std::pair(id, votes);
  }
  return best;
}

/// How far before `range` the loop starts, so that all its vectors but the first are aligned.
Int leadOf(Emitter &e, const Range &range, const Size &length) {
  Size isLong = exceeds(length, kShortestAlignedRun - 1);
  std::optional<NodeId> load = isLong == 0 ? std::nullopt : loadToAlign(e);
  if (!load)
    return 0;
  Int ahead = e.addressOfLoad(*load, {{e.laneAxes(), range.begin}}).distanceToAlignment();
  return (e.b.lanes - ahead) % e.b.lanes * e.size(isLong);
}

/// The loads that no other goes shortly ahead of, if the kernel is partly out of the shared cache
/// and yet does not stream. The many loads of a stencil leave the core too few misses in flight by
/// itself: on Zen 3 it then takes a tenth longer.
SmallVector<NodeId> tapsToPrefetch(const Emitter &e) {
  Traffic traffic(e.body);
  Size bytes = traffic.read + traffic.written;
  if (e.options.streams != 0 || !bytes.isConstant() || bytes.constant() < kStreamingBytes)
    return {};
  SmallVector<NodeId> loads = loadsToPrefetch(e);
  SmallVector<NodeId> leading = llvm::filter_to_vector(loads, [&](NodeId id) {
    const LoadNode &load = *e.body.nodes[id].as<LoadNode>();
    return llvm::none_of(loads, [&](NodeId other) {
      const LoadNode &ahead = *e.body.nodes[other].as<LoadNode>();
      Size lead = (ahead.index.offset - load.index.offset) * byteWidth(e.body.nodes[id].type);
      return ahead.input == load.input && lead.isConstant() && lead.constant() > 0 &&
             lead.constant() <= kMaxTrailingBytes;
    });
  });
  return leading.size() < loads.size() ? leading : SmallVector<NodeId>();
}

void prefetchTaps(Emitter &e, ArrayRef<NodeId> taps, ArrayRef<unsigned> stores) {
  llvm::SaveAndRestore level(e.b.prefetch, Prefetch::IntoFirstLevel);
  auto prefetch = [](const Pointer &now) {
    (now + kTapPrefetchBytes / now.elementBytes()).prefetchVector();
  };
  for (NodeId id : taps)
    prefetch(e.addressOfLoad(id));
  for (unsigned store : stores)
    prefetch(e.addressOfStore(store));
}

} // namespace

void storeByOverlappingVectors(Emitter &e, const Range &range) {
  SmallVector<unsigned> stores = e.body.storesOver(e.body.allAxes());
  Size length = e.body.extentOf(e.laneAxes());
  int64_t lanes = lanesFor(e, length);
  Size streams =
      storeToAlign(e, stores) ? e.options.streams * exceeds(length, kShortestStreamedRow - 1) : 0;
  Size overlaps = lanes > 1 && canOverlap(e) ? exceeds(length, lanes - 1) * (1 - streams) : 0;
  auto overlapping = [&] {
    Emitter::Scope scope(e);
    e.b.lanes = lanes;
    llvm::SaveAndRestore cached(e.neverStreams, !streams.isConstant());
    Int lead = leadOf(e, range, length);
    forRange(e.b, {range.begin - lead, range.end}, lanes, [&](const Int &counter) {
      Emitter::Scope vector(e);
      Int inside = lead.is(0) ? counter : max(counter, range.begin);
      bool isExact = lead.is(0) && length.exactDiv(lanes);
      e.enterVector(isExact ? inside : min(inside, range.end - lanes), std::nullopt);
      if (SmallVector<NodeId> taps = tapsToPrefetch(e); !taps.empty())
        prefetchTaps(e, taps, stores);
      else if (e.options.streams == 1)
        prefetchAhead(e, kPrefetchDistanceBytes);
      e.store(stores);
    });
  };
  ifPositive(e.b, e.size(overlaps), overlapping, [&] {
    forVectors(e, range, stores, [&] {
      prefetchAhead(e, kPrefetchDistanceBytes);
      e.store(stores);
    });
  });
}

} // namespace opweld::codegen::cpu
