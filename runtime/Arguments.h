// What a caller passes to a launch.

#ifndef OPWELD_RUNTIME_ARGUMENTS_H
#define OPWELD_RUNTIME_ARGUMENTS_H

#include "runtime/Binding.h"

namespace opweld {

/// For a GPU program, all addresses are the device's.
struct Arguments {
  std::span<void *const> inputs;
  /// One for each output. The entries of aliases and placeholders are ignored.
  std::span<void *const> outputs;
  /// At least `Binding::workspaceBytes`, on a `kBufferAlignment` boundary. Without one, the runtime
  /// uses memory that it keeps between launches; on a GPU it refuses to launch.
  std::span<std::byte> workspace;
};

using ParallelBody = void (*)(void *context, int index);

/// Calls `body(context, i)` once for each i in [0, count), on any threads and in any order, and
/// returns when all have. The bodies never wait for each other.
using ParallelFor = void (*)(void *pool, int count, ParallelBody body, void *context);

constexpr int kMaxThreads = 1024;

struct LaunchOptions {
  /// The most threads to use. 0 means the CPUs that the process could use at loading.
  int threads = 0;
  /// Replaces the runtime's own threads, and receives `pool`.
  ParallelFor parallelFor = nullptr;
  void *pool = nullptr;
  /// The `CUstream` that a GPU program's kernels are queued on. Null is the default stream.
  void *stream = nullptr;
};

/// Refuses a missing or misaligned buffer, and a written one that overlaps any other. A tensor with
/// gaps counts as all the bytes from its first element to its last. The CPU takes inputs at any
/// address, as weights that are mapped from a file may lie there.
Status checkArguments(const Signature &signature, const Binding &binding,
                      const Arguments &arguments, TargetKind target);

} // namespace opweld

#endif // OPWELD_RUNTIME_ARGUMENTS_H
