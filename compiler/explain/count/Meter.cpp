#include "compiler/explain/count/Meter.h"

#include "compiler/explain/count/Cache.h"
#include "compiler/explain/count/Device.h"
#include "compiler/explain/count/Requests.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>
#include <cstring>

using namespace opweld::cuda::sim;

namespace opweld::count {
namespace {

/// A sample has both ends and a pair, and then grows until it reaches one of the other two limits.
constexpr int64_t kMinBlocks = 4;
constexpr int64_t kMaxBlocks = 256;
constexpr int64_t kMaxInstructions = 8'000'000;
/// A block is given up after this many accesses.
constexpr int64_t kMaxAccesses = 1 << 23;

/// Keeps what stores overwrite, and puts it back in the end.
class UndoLog {
public:
  UndoLog() = default;
  UndoLog(const UndoLog &) = delete;
  UndoLog &operator=(const UndoLog &) = delete;
  ~UndoLog() {
    size_t end = saved.size();
    for (std::span<std::byte> place : llvm::reverse(places))
      std::memcpy(place.data(), &saved[end -= place.size()], place.size());
  }

  void save(std::span<std::byte> place) { llvm::append_range(saved, places.emplace_back(place)); }

private:
  std::vector<std::span<std::byte>> places;
  std::vector<std::byte> saved;
};

class Meter final : public Observer {
public:
  enum class Stop : uint8_t { None, NotReady, TooLong };

  Meter(const Grid &grid, int64_t blocks, IsReady isReady)
      : isReady(isReady), sample(blocks), threads(grid.threads),
        warps((grid.threads + kWarpSize - 1) / kWarpSize),
        counts{.blocks = blocks,
               .threads = grid.threads,
               .sharedBytes = int64_t{grid.dynamicSharedBytes} + staticSharedBytes(grid.kernel)},
        cache(grid.buffers.size(), blocks, residentBlocks(counts.threads, counts.sharedBytes)) {
    for (const cuda::Extent &buffer : grid.buffers)
      starts.push_back(buffer.begin / kSectorBytes);
    llvm::sort(starts);
  }

  Stop stop() const { return reason; }

  /// Counted within the step.
  std::optional<int64_t> nextBlock() {
    endBlock();
    bool isEnough = sample.taken() >= kMaxBlocks ||
                    (sample.taken() >= kMinBlocks &&
                     instructions.ends + instructions.inner >= kMaxInstructions);
    std::optional<Sample::Block> next = isEnough ? std::nullopt : sample.next();
    if (!next)
      return std::nullopt;
    cache.startBlock(block = *next);
    return block.number;
  }

  StepCounts finish() {
    if (reason == Stop::TooLong) {
      endRound(stoppedWarp);
      endBlock();
      counts.caveat = "a block was stopped after " + std::to_string(kMaxAccesses) + " accesses";
    }
    auto scale = [&](const Sample::Sum &sum) { return std::llround(sample.scale(sum)); };
    counts.sampledBlocks = sample.taken();
    counts.workingBlocks = scale(workingBlocks);
    counts.requests = scale(requests);
    counts.sectors = scale(sectors);
    counts.atomics = scale(atomics);
    counts.bytesRead = std::llround(cache.traffic(sample, /*isStore=*/false));
    counts.bytesWritten = std::llround(cache.traffic(sample, /*isStore=*/true));
    counts.sharedRequests = scale(sharedRequests);
    counts.bankConflicts = scale(bankConflicts);
    counts.instructions = scale(instructions);
    return counts;
  }

  Progress &progressOf(uint32_t thread) override { return threads[thread]; }

  bool access(uint32_t thread, uint64_t address, Access access) override {
    // Only the arguments are reached through a generic address.
    if (access.space == Space::Generic)
      return true;
    stoppedWarp = thread / kWarpSize;
    if (access.steers && !isReady(address))
      reason = Stop::NotReady;
    else if (++accesses > kMaxAccesses)
      reason = Stop::TooLong;
    if (access.isStore && access.space == Space::Global)
      undo.save({cuda::pointerTo(address), access.bytes});
    queue.add(thread % kWarpSize, address, access);
    return reason == Stop::None;
  }

  /// The lanes of a warp go in step, so each takes as long as the slowest.
  void endRound(uint32_t number) override {
    Warp &warp = warps[number];
    queue.drain([&](const Request &request) { count(request, warp); });
    auto lanes =
        llvm::MutableArrayRef(threads).drop_front(size_t{number} * kWarpSize).take_front(kWarpSize);
    Progress slowest;
    for (const Progress &lane : lanes) {
      instructions.add(block, lane.instructions);
      slowest = {std::max(slowest.instructions, lane.instructions),
                 std::max(slowest.waits, lane.waits)};
    }
    warp.instructions += slowest.instructions;
    std::ranges::fill(lanes, Progress{.waits = slowest.waits});
  }

  void passBarrier() override {
    ++barriers;
    joinWarps();
  }

private:
  struct Warp {
    /// Along the longest path to where it is.
    int64_t instructions = 0;
    /// Its requests to global memory since the last barrier.
    uint32_t requests = 0;
  };
  struct Touch {
    uint64_t sector;
    bool isLoad, isStore;
  };

  void count(const Request &request, Warp &warp) {
    if (request.access.space == Space::Shared) {
      sharedRequests.add(block);
      return bankConflicts.add(block, request.bankConflicts());
    }
    requests.add(block);
    atomics.add(block, request.access.isAtomic);
    workingBlocks.add(block, !std::exchange(isWorking, true));
    if (warp.requests == turns.size())
      turns.emplace_back();
    for (uint64_t sector : request.sectors()) {
      sectors.add(block);
      turns[warp.requests].push_back({sector, !request.access.isStore || request.access.isAtomic,
                                      request.access.isStore != 0});
    }
    ++warp.requests;
  }

  /// The warps ran one after another, but on a GPU they take turns.
  void joinWarps() {
    for (const auto &turn : turns)
      for (auto [sector, isLoad, isStore] : turn) {
        size_t buffer = llvm::upper_bound(starts, sector) - starts.begin() - 1;
        if (isLoad)
          cache.touch(buffer, sector, /*isStore=*/false);
        if (isStore)
          cache.touch(buffer, sector, /*isStore=*/true);
      }
    turns.clear();
    llvm::fill(warps, Warp{std::ranges::max(warps, {}, &Warp::instructions).instructions});
    llvm::fill(threads, Progress{.waits = std::ranges::max(threads, {}, &Progress::waits).waits});
  }

  void endBlock() {
    joinWarps();
    Chain &chain = counts.chain;
    chain.instructions = std::max(chain.instructions, warps.front().instructions);
    chain.waits = std::max(chain.waits, threads.front().waits);
    chain.barriers = std::max(chain.barriers, barriers);
    llvm::fill(warps, Warp());
    llvm::fill(threads, Progress());
    barriers = accesses = 0;
    isWorking = false;
  }

  IsReady isReady;
  Sample sample;
  Sample::Block block;
  /// Their instructions are those of the current round.
  std::vector<Progress> threads;
  std::vector<Warp> warps;
  StepCounts counts;
  Cache cache;
  /// The first sector of each buffer, ascending.
  std::vector<uint64_t> starts;
  RequestQueue queue;
  /// Entry k has what the kth request of each warp touches.
  std::vector<std::vector<Touch>> turns;
  UndoLog undo;
  Sample::Sum workingBlocks, requests, sectors, atomics, sharedRequests, bankConflicts,
      instructions;

  int64_t barriers = 0, accesses = 0;
  bool isWorking = false;
  Stop reason = Stop::None;
  uint32_t stoppedWarp = 0;
};

} // namespace

Result<std::optional<StepCounts>> countBlocks(Grid grid, int64_t firstBlock, int64_t blocks,
                                              IsReady isReady) {
  Meter meter(grid, blocks, isReady);
  grid.observer = &meter;
  grid.nextBlock = [&]() -> std::optional<uint32_t> {
    std::optional<int64_t> next = meter.nextBlock();
    return next ? std::optional<uint32_t>(firstBlock + *next) : std::nullopt;
  };
  std::optional<Fault> fault = runGrid(grid);
  if (meter.stop() == Meter::Stop::NotReady)
    return std::optional<StepCounts>();
  if (fault && meter.stop() == Meter::Stop::None)
    return Error{fault->message};
  return std::optional(meter.finish());
}

} // namespace opweld::count
