// Runs a binding's launches on the CPU, with work stealing.
//
// The work of a launch's calls is laid end to end and cut into equal chunks. Each thread's queue is
// a contiguous run of chunks, the same at every launch, so that its data is still in its own cache.
// A thread takes half of what is left from the front of its queue. When that is empty, it steals
// halves from the backs of the others'.

#ifndef OPWELD_RUNTIME_LAUNCHER_RUN_H
#define OPWELD_RUNTIME_LAUNCHER_RUN_H

#include "runtime/launcher/Bind.h"

namespace opweld::launcher {

constexpr int kMaxThreads = 1024;

using ParallelBody = void (*)(void *context, int index);

/// Calls `body(context, i)` once for each i in [0, count), on any threads and in any order, and
/// returns when all have. The bodies never wait for each other.
using ParallelFor = void (*)(void *pool, int count, ParallelBody body, void *context);

/// The half-open range [begin, end) of a launch's work.
struct WorkRange {
  int64_t begin = 0;
  int64_t end = 0;
};

struct alignas(128) WorkQueue {
  struct alignas(uint64_t) Chunks {
    uint32_t begin, end;
  } left;
};

class WorkStealer {
public:
  /// There is one queue for each thread.
  WorkStealer(int64_t work, Span<WorkQueue> queues);

  /// The next range for `thread`, which is empty once all is taken. Threads may call it at once.
  WorkRange take(int thread) const;

private:
  Span<WorkQueue> queues;
  int64_t work;
  int64_t chunks;
};

/// Work is in bytes moved. On Zen 4, a copy within the cache takes 1.3 µs on one thread and 2.2 µs
/// on two at 128 kB, 2.3 and 2.5 µs at 256 kB, and 4.8 and 3.9 µs at 512 kB.
constexpr int64_t kMinWorkPerThread = 128 << 10;

/// How many of up to `limit` threads of a pool the launch is worth.
inline int threadsFor(const BoundLaunch &launch, int limit) {
  int64_t threads = launch.work / kMinWorkPerThread;
  threads = threads < launch.tasks ? threads : launch.tasks;
  return threads < 1 ? 1 : static_cast<int>(threads < limit ? threads : limit);
}

/// A program's machine code, with the addresses of one run.
struct Kernels {
  void runAll(const BoundLaunch &launch, void *scratch) const;
  /// Runs what `thread` can take, until nothing is left.
  void runShare(const BoundLaunch &launch, const WorkStealer &work, int thread,
                void *scratch) const;
  /// The first of the launch's checks that has failed. Its calls must have ended.
  Failure check(const BoundLaunch &launch) const {
    for (size_t i = 0; i < launch.checks.size; ++i)
      if (*static_cast<const uint8_t *>(addresses[launch.firstCheck + i]) != 0)
        return {Failure::FailedCheck, launch.checks[i].number};
    return {};
  }

  const uint8_t *code;
  void *const *addresses;
};

/// The host, which is a module or an object, supplies threads and memory:
///
///     int threadsFor(const BoundLaunch &);
///     WorkQueue *queues(int threads);
///     ParallelFor parallelFor;  void *pool;
///     void *scratch;                               // the calling thread's
///     bool withScratch(int thread, auto use);      // calls `use(scratch)`, or gives false
template <typename Host>
void runLaunch(const BoundLaunch &launch, const Kernels &kernels, Host &host) {
  int threads = host.threadsFor(launch);
  if (threads == 1)
    return kernels.runAll(launch, host.scratch);
  WorkStealer work(launch.work, {host.queues(threads), static_cast<size_t>(threads)});
  bool mayHaveWorkLeft = false;
  auto body = [&](int thread) {
    auto run = [&](void *scratch) { kernels.runShare(launch, work, thread, scratch); };
    if (!host.withScratch(thread, run))
      __atomic_store_n(&mayHaveWorkLeft, true, __ATOMIC_RELAXED);
  };
  ParallelBody call = [](void *context, int i) { (*static_cast<decltype(body) *>(context))(i); };
  host.parallelFor(host.pool, threads, call, &body);
  if (mayHaveWorkLeft)
    kernels.runShare(launch, work, 0, host.scratch);
}

/// Ends at the first check that fails.
template <typename Host>
Failure runLaunches(const Binding &binding, const Kernels &kernels, Host &host) {
  for (const BoundLaunch &launch : binding.launches) {
    runLaunch(launch, kernels, host);
    if (Failure failure = kernels.check(launch))
      return failure;
  }
  return {};
}

} // namespace opweld::launcher

#endif // OPWELD_RUNTIME_LAUNCHER_RUN_H
