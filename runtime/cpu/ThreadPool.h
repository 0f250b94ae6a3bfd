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

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_THREADPOOL_H
