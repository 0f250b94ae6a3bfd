#include "runtime/launcher/Run.h"

#include "runtime/launcher/Cpu.h"

namespace opweld::launcher {
namespace {

using Chunks = WorkQueue::Chunks;

/// Stealing a smaller chunk costs more in cache misses than it evens out.
constexpr int64_t kMinWorkPerChunk = 128 << 10;
/// A queue goes in halves, so this many chunks make at most nine ranges.
constexpr int64_t kMaxChunksPerThread = 256;

/// total · part/whole to the nearest integer, for 0 ≤ part ≤ whole. The fraction keeps 31 bits,
/// since a 128-bit division would need the compiler's support library. The result still never falls
/// as `part` grows, and runs from 0 to `total`, so ranges cut with it cover every task once.
int64_t fractionOf(int64_t total, int64_t part, int64_t whole) {
  if (int excess = 33 - __builtin_clzll(whole); excess > 0) {
    part >>= excess;
    whole >>= excess;
  }
  return total / whole * part + (total % whole * part + whole / 2) / whole;
}

/// Empty if the queue is.
Chunks takeHalf(WorkQueue &queue, bool fromFront) {
  Chunks seen;
  __atomic_load(&queue.left, &seen, __ATOMIC_RELAXED);
  while (seen.begin < seen.end) {
    uint32_t half = (seen.end - seen.begin + 1) / 2;
    uint32_t cut = fromFront ? seen.begin + half : seen.end - half;
    Chunks front{seen.begin, cut};
    Chunks back{cut, seen.end};
    if (__atomic_compare_exchange(&queue.left, &seen, fromFront ? &back : &front, /*weak=*/true,
                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return fromFront ? front : back;
  }
  return seen;
}

/// How many of the call's tasks have their middle before `position` in the launch's work.
int64_t tasksBefore(const BoundCall &call, int64_t position) {
  int64_t offset = position - call.workBefore;
  if (offset <= 0)
    return 0;
  return offset >= call.work ? call.tasks : fractionOf(call.tasks, offset, call.work);
}

/// The call whose work holds `position`, by binary search.
const BoundCall *callAt(const BoundLaunch &launch, int64_t position) {
  const BoundCall *first = launch.calls.begin();
  for (size_t count = launch.calls.size; count > 1; count -= count / 2)
    if (first[count / 2].workBefore <= position)
      first += count / 2;
  return first;
}

void runTasks(const Kernels &kernels, const BoundCall &bound, int64_t begin, int64_t end,
              void *scratch) {
  auto *entry = const_cast<uint8_t *>(kernels.code + bound.call->codeOffset);
  reinterpret_cast<CpuKernel>(entry)(kernels.addresses + bound.firstBuffer, bound.parameters, begin,
                                     end, scratch);
}

} // namespace

WorkStealer::WorkStealer(int64_t work, Span<WorkQueue> queues) : queues(queues), work(work) {
  int64_t worthwhile = work / static_cast<int64_t>(queues.size) / kMinWorkPerChunk;
  uint32_t each = worthwhile > kMaxChunksPerThread ? kMaxChunksPerThread : worthwhile;
  each = each == 0 ? 1 : each;
  chunks = each * queues.size;
  for (uint32_t thread = 0; thread < queues.size; ++thread)
    queues[thread].left = {thread * each, (thread + 1) * each};
}

WorkRange WorkStealer::take(int thread) const {
  for (size_t step = 0; step < queues.size; ++step)
    if (Chunks taken = takeHalf(queues[(thread + step) % queues.size], step == 0);
        taken.begin < taken.end)
      return {fractionOf(work, taken.begin, chunks), fractionOf(work, taken.end, chunks)};
  return {};
}

void Kernels::runAll(const BoundLaunch &launch, void *scratch) const {
  DefaultFloatMode mode;
  for (const BoundCall &call : launch.calls)
    runTasks(*this, call, 0, call.tasks, scratch);
}

void Kernels::runShare(const BoundLaunch &launch, const WorkStealer &work, int thread,
                       void *scratch) const {
  DefaultFloatMode mode;
  for (WorkRange range = work.take(thread); range.begin < range.end; range = work.take(thread))
    for (const BoundCall *call = callAt(launch, range.begin);
         call != launch.calls.end() && call->workBefore < range.end; ++call) {
      int64_t begin = tasksBefore(*call, range.begin);
      int64_t end = tasksBefore(*call, range.end);
      if (begin < end)
        runTasks(*this, *call, begin, end, scratch);
    }
}

} // namespace opweld::launcher
