// The seam between a module and the device that runs it.

#ifndef OPWELD_RUNTIME_EXECUTOR_H
#define OPWELD_RUNTIME_EXECUTOR_H

#include "runtime/Binding.h"
#include "runtime/launcher/Regions.h"
#include "runtime/launcher/Run.h"

namespace opweld {

struct LaunchOptions {
  /// The most threads to use. 0 means the CPUs that the process could use at loading.
  int threads = 0;
  /// Replaces the runtime's own threads, and receives `pool`.
  launcher::ParallelFor parallelFor = nullptr;
  void *pool = nullptr;
  /// The `CUstream` that a GPU program's kernels are queued on. Null is the default stream.
  void *stream = nullptr;
  /// Whether a GPU program leaves out its checks, for each of which it has to wait.
  bool skipsChecks = false;
  /// If not empty, a CPU program runs one kernel at a time, and adds the time of each here.
  std::span<double> kernelSeconds;
};

/// One program, loaded on its device. It may be run from many threads at once.
class Executor {
public:
  virtual ~Executor() = default;

  /// Runs the binding's launches in order. The frame has passed `checkRegions`.
  virtual Status run(const Binding &binding, const launcher::Frame &frame,
                     const LaunchOptions &options) const = 0;

  /// The number of the GPU whose memory the arguments are in, or -1.
  virtual int gpu() const { return -1; }
};

} // namespace opweld

#endif // OPWELD_RUNTIME_EXECUTOR_H
