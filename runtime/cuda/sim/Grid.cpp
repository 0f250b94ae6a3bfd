// Each warp runs on to the block's next barrier before another starts, which is as far apart as a
// GPU may let them drift. Within a warp, each lane runs on to its next collective.

#include "runtime/cuda/sim/Grid.h"

#include "runtime/cuda/sim/Collectives.h"
#include "runtime/cuda/sim/Fiber.h"
#include "runtime/cuda/sim/MemoryChecker.h"
#include "runtime/launcher/Cpu.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>

namespace opweld::cuda::sim {
namespace {

/// For the simulator's own frames, below the kernel's.
constexpr size_t kCallbackStackBytes = 32 << 10;

class GridRunner;

struct Thread : ThreadState {
  GridRunner *runner = nullptr;
  Fiber fiber = nullptr;
  bool hasExited = false;
};

class GridRunner {
public:
  GridRunner(const Grid &grid, const FiberStacks &stacks)
      : grid(grid), stacks(stacks), memory(grid), threads(grid.threads), requests(grid.threads),
        warps((grid.threads + kWarpSize - 1) / kWarpSize), random(grid.seed) {
    std::iota(warps.begin(), warps.end(), 0);
    for (uint32_t i = 0; i < grid.threads; ++i)
      threads[i] = {{i, grid.threads, 0, grid.blocks, grid.arguments, memory.sharedMemory(),
                     grid.observer ? observeAccess : checkAccess, checkOffset, meet,
                     grid.dynamicSharedBytes,
                     grid.observer ? &grid.observer->progressOf(i) : &unobserved},
                    this};
  }

  std::optional<Fault> runChosenBlocks() {
    for (std::optional<uint32_t> next; !fault && (next = grid.nextBlock());) {
      block = *next;
      runBlock();
    }
    return fault;
  }

  std::optional<Fault> runAllBlocks() {
    // A stride that shares no factor with the count visits every block once.
    uint64_t stride = random() % grid.blocks;
    while (std::gcd(stride, grid.blocks) != 1)
      ++stride;
    block = random() % grid.blocks;
    for (uint32_t i = 0; i < grid.blocks && !fault; ++i) {
      block = (block + stride) % grid.blocks;
      runBlock();
    }
    return fault;
  }

private:
  void runBlock() {
    memory.startBlock();
    laneFlip = random() % kWarpSize;
    for (Thread &thread : threads) {
      thread.block = block;
      thread.hasExited = false;
    }
    if (grid.kernel.facts.collectives == 0) {
      std::ranges::shuffle(warps, random);
      switchFiber(&scheduler, stacks.start(0, runAllThreads, this));
      return;
    }
    for (Thread &thread : threads)
      thread.fiber = stacks.start(thread.thread, runOneThread, &thread);
    do {
      std::ranges::shuffle(warps, random);
      for (size_t i = 0; i < warps.size() && !fault; ++i)
        runWarp(warps[i]);
    } while (!fault && passBarrier());
  }

  /// Threads that never wait share one fiber, which a fault can leave.
  static void runAllThreads(void *self) {
    GridRunner &runner = *static_cast<GridRunner *>(self);
    for (uint32_t warp : runner.warps) {
      for (uint32_t lane = 0; lane < kWarpSize; ++lane)
        if (uint32_t i = warp * kWarpSize + (lane ^ runner.laneFlip); i < runner.grid.threads)
          runner.grid.kernel.entry(&runner.threads[i]);
      runner.endRound(warp);
    }
    switchFiber(&runner.threads.front().fiber, runner.scheduler);
  }

  static void runOneThread(void *state) {
    Thread &thread = *static_cast<Thread *>(state);
    thread.runner->grid.kernel.entry(&thread);
    thread.hasExited = true;
    thread.runner->resumeNext(&thread.fiber);
  }

  void endRound(uint32_t warp) const {
    if (grid.observer)
      grid.observer->endRound(warp);
  }

  /// Lanes hand over to each other directly, and the last one to the scheduler.
  void resumeNext(Fiber *from) {
    switchFiber(from, readyCount == 0 ? scheduler : ready[--readyCount]);
  }

  void runWarp(uint32_t warp) {
    uint32_t first = warp * kWarpSize;
    uint32_t lanes = UINT32_MAX >> (kWarpSize - std::min(kWarpSize, grid.threads - first));
    waiting = 0;
    for (uint32_t runnable = lanes; runnable != 0 && !fault;) {
      for (uint32_t i = 0; i < kWarpSize; ++i)
        if (uint32_t lane = i ^ laneFlip; (runnable >> lane & 1) != 0)
          ready[readyCount++] = threads[first + lane].fiber;
      resumeNext(&scheduler);
      endRound(warp);
      runnable = fault ? 0 : completeCollectives(warp, lanes);
      waiting &= ~runnable;
    }
    if (waiting != 0 && !fault) {
      uint32_t stuck = first + std::countr_zero(waiting);
      failToMeet(stuck, first + std::countr_zero(absentFrom(stuck, lanes)));
    }
  }

  /// The lanes that a waiting thread needs, and that are not at its instruction with its mask.
  uint32_t absentFrom(uint32_t thread, uint32_t lanes) const {
    const Request &own = requests[thread];
    const Request *warp = &requests[thread - thread % kWarpSize];
    uint32_t absent = own.mask & lanes;
    for (uint32_t rest = absent & waiting; rest != 0; rest &= rest - 1) {
      int lane = std::countr_zero(rest);
      if (warp[lane].instruction == own.instruction && warp[lane].mask == own.mask)
        absent &= ~(1U << lane);
    }
    return absent;
  }

  /// Returns the lanes that can go on.
  uint32_t completeCollectives(uint32_t warp, uint32_t lanes) {
    uint32_t first = warp * kWarpSize;
    uint32_t released = 0;
    for (uint32_t rest = waiting; rest != 0; rest &= (rest - 1) & ~released) {
      uint32_t thread = first + std::countr_zero(rest);
      if (absentFrom(thread, lanes) != 0)
        continue;
      uint32_t members = requests[thread].mask & lanes;
      if (requests[thread].kind() == Collective::WarpBarrier)
        memory.races().passWarpBarrier(warp, members);
      else
        exchange(std::span(requests).subspan(first, std::popcount(lanes)), members);
      released |= members;
    }
    return released;
  }

  /// False once the block has ended.
  bool passBarrier() {
    auto waiter = std::ranges::find(threads, false, &Thread::hasExited);
    if (waiter == threads.end())
      return false;
    const Request &own = requests[waiter->thread];
    for (uint32_t i = 0; i < grid.threads; ++i)
      if (threads[i].hasExited || requests[i].instruction != own.instruction) {
        failToMeet(waiter->thread, i);
        return false;
      }
    memory.races().passBlockBarrier();
    if (grid.observer)
      grid.observer->passBarrier();
    return true;
  }

  [[gnu::cold]] void fail(uint32_t thread, const Fault &cause) {
    fault = Fault{cause.code, "block " + std::to_string(block) + ", thread " +
                                  std::to_string(thread) + ": " + cause.message};
  }

  void failToMeet(uint32_t thread, uint32_t absentee) {
    std::string where =
        std::string("waits at ") + describe(requests[absentee].kind()) +
        (requests[absentee].instruction == requests[thread].instruction ? " with another mask"
                                                                        : " elsewhere");
    fail(thread, {Code::LaunchFailed, std::string("it waits at ") +
                                          describe(requests[thread].kind()) + " that thread " +
                                          std::to_string(absentee) + " does not reach, as that " +
                                          (threads[absentee].hasExited ? "has exited" : where)});
  }

  /// Leaves the fiber for good, so nothing on its stack may need destroying.
  void abandon(Thread &thread) { switchFiber(&thread.fiber, scheduler); }

  void abandonAccess(Thread &thread) {
    fail(thread.thread, memory.fault());
    abandon(thread);
  }

  static void checkAccess(ThreadState *state, uint64_t address, uint64_t access) {
    auto &thread = *static_cast<Thread *>(state);
    if (!thread.runner->memory.allows(thread.thread, address, std::bit_cast<Access>(access)))
      thread.runner->abandonAccess(thread);
  }

  static void observeAccess(ThreadState *state, uint64_t address, uint64_t described) {
    checkAccess(state, address, described);
    auto &thread = *static_cast<Thread *>(state);
    GridRunner &runner = *thread.runner;
    auto access = std::bit_cast<Access>(described);
    if (runner.memory.isForShared(address, access))
      access.space = Space::Shared;
    if (runner.grid.observer->access(thread.thread, address, access))
      return;
    runner.fail(thread.thread, {Code::LaunchFailed, "its observer has stopped it"});
    runner.abandon(thread);
  }

  static void checkOffset(ThreadState *state, uint64_t offset, uint64_t access, uint64_t bytes) {
    auto &thread = *static_cast<Thread *>(state);
    if (!thread.runner->memory.allowsOffset(offset, std::bit_cast<Access>(access), bytes))
      thread.runner->abandonAccess(thread);
  }

  static uint32_t meet(ThreadState *state, uint32_t instruction, uint32_t mask, uint32_t value,
                       uint32_t lane, uint32_t clamp) {
    auto &thread = *static_cast<Thread *>(state);
    GridRunner &runner = *thread.runner;
    Request &request = runner.requests[thread.thread] = {instruction, mask, value, lane, clamp};
    if (request.kind() != Collective::BlockBarrier) {
      uint32_t own = 1U << thread.thread % kWarpSize;
      if ((mask & own) == 0) {
        runner.fail(thread.thread,
                    {Code::LaunchFailed, std::string("it runs ") + describe(request.kind()) +
                                             " with a mask that leaves it out"});
        runner.abandon(thread);
      }
      runner.waiting |= own;
    }
    runner.resumeNext(&thread.fiber);
    return request.result;
  }

  const Grid &grid;
  const FiberStacks &stacks;
  MemoryChecker memory;
  std::vector<Thread> threads;
  std::vector<Request> requests;
  /// In the order in which they run.
  std::vector<uint32_t> warps;
  std::mt19937_64 random;
  uint32_t block = 0;
  /// Lanes run in the order of their numbers XOR this.
  uint32_t laneFlip = 0;

  Fiber scheduler = nullptr;
  /// The running warp's lanes that can run, and those that wait at a warp-wide instruction.
  std::array<Fiber, kWarpSize> ready{};
  size_t readyCount = 0;
  uint32_t waiting = 0;
  std::optional<Fault> fault;
  Progress unobserved;
};

} // namespace

int staticSharedBytes(const LoadedKernel &kernel) {
  uint32_t bytes = 0;
  for (SharedArray array : kernel.sharedArrays)
    bytes += array.bytes;
  return static_cast<int>(bytes);
}

std::optional<Fault> runGrid(const Grid &grid) {
  const KernelFacts &facts = grid.kernel.facts;
  thread_local FiberStacks stacks;
  if (!stacks.reserve(facts.collectives == 0 ? 1 : grid.threads,
                      std::bit_ceil(facts.stackBytes + kCallbackStackBytes)))
    return Fault{Code::OutOfMemory, "the host has no room for the threads' stacks"};
  launcher::DefaultFloatMode mode;
  GridRunner runner(grid, stacks);
  return grid.nextBlock ? runner.runChosenBlocks() : runner.runAllBlocks();
}

} // namespace opweld::cuda::sim
