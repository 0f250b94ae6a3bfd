// The seam between a module and the device that runs it.

#ifndef OPWELD_RUNTIME_EXECUTOR_H
#define OPWELD_RUNTIME_EXECUTOR_H

#include "runtime/Arguments.h"

namespace opweld {

/// One program, loaded on its device. It may be run from many threads at once.
class Executor {
public:
  virtual ~Executor() = default;

  /// Runs the binding's launches in order. The arguments have passed `checkArguments`.
  virtual Status run(const Binding &binding, const Arguments &arguments,
                     const LaunchOptions &options) const = 0;

  /// The number of the GPU whose memory the arguments are in, or -1.
  virtual int gpu() const { return -1; }
};

} // namespace opweld

#endif // OPWELD_RUNTIME_EXECUTOR_H
