// The process's worker threads.
//
// The pool survives `fork`, serves many callers at once, and joins only the workers that took part.

#ifndef OPWELD_RUNTIME_CPU_THREADPOOL_H
#define OPWELD_RUNTIME_CPU_THREADPOOL_H

#include "runtime/launcher/Run.h"

namespace opweld {

/// A `ParallelFor`. The caller runs index 0 and offers the others to idle workers, the same ones
/// each time if it can. It runs whatever no worker has picked up by then itself, so it never waits
/// for a thread that has no CPU. Workers start when first needed and last as long as the process.
void runOnThreadPool(void *pool, int count, launcher::ParallelBody body, void *context);

/// Calls `work(i)` for each i below `threads`, and at least for 0. One thread starts no other.
template <typename Work>
void runOnEachThread(size_t threads, Work work) {
  if (threads <= 1)
    return work(0);
  runOnThreadPool(
      nullptr, static_cast<int>(threads),
      [](void *context, int index) { (*static_cast<Work *>(context))(index); }, &work);
}

/// While one exists, waiting threads put off their sleep, since another launch is about to come.
class KeepWorkersAwake {
public:
  KeepWorkersAwake();
  ~KeepWorkersAwake();
  KeepWorkersAwake(const KeepWorkersAwake &) = delete;
  KeepWorkersAwake &operator=(const KeepWorkersAwake &) = delete;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_THREADPOOL_H
