// Divides a launch's tasks among threads.
//
// The calls' work is laid end to end and cut into equal pieces. A thread's share is a contiguous
// run of pieces, the same at every launch, so that its data is still in its own cache. It takes
// from the front of its share, and when that is gone, from the back of the others'.

#ifndef OPWELD_RUNTIME_CPU_WORKSHARES_H
#define OPWELD_RUNTIME_CPU_WORKSHARES_H

#include "runtime/Binding.h"

#include <algorithm>
#include <atomic>
#include <optional>

namespace opweld {

/// The half-open range [begin, end) of a launch's work.
struct WorkRange {
  int64_t begin = 0;
  int64_t end = 0;
};

/// How many of up to `limit` threads the launch is worth.
int threadsFor(const BoundLaunch &launch, int limit);

class WorkShares {
public:
  void reset(int64_t totalWork, int threadCount);

  /// The next range for `thread`, or nothing once all is taken. Threads may call it at once.
  std::optional<WorkRange> take(int thread);

private:
  struct alignas(uint64_t) Pieces {
    uint32_t begin, end;
  };
  struct alignas(128) Share {
    Pieces left;
  };
  static std::optional<Pieces> takeHalf(Share &share, bool fromFront);

  std::vector<Share> shares;
  int64_t work = 0;
  int64_t pieces = 0;
};

/// How many of the call's tasks have their middle before `position` in the launch's work.
int64_t tasksBefore(const BoundCall &call, int64_t position);

/// Calls `run(call, begin, end)` once for each call with tasks in `range`.
void forEachCallIn(const BoundLaunch &launch, WorkRange range, auto &&run) {
  auto workAfter = [](const BoundCall &call) { return call.workBefore + call.work; };
  auto call = std::ranges::upper_bound(launch.calls, range.begin, {}, workAfter);
  for (; call != launch.calls.end() && call->workBefore < range.end; ++call) {
    int64_t begin = tasksBefore(*call, range.begin);
    int64_t end = tasksBefore(*call, range.end);
    if (begin < end)
      run(*call, begin, end);
  }
}

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_WORKSHARES_H
