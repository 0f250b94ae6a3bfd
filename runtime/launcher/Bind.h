// Gives a plan's symbols values, and so makes every size and launch parameter a plain number.

#ifndef OPWELD_RUNTIME_LAUNCHER_BIND_H
#define OPWELD_RUNTIME_LAUNCHER_BIND_H

#include "runtime/launcher/Plan.h"

namespace opweld::launcher {

/// Why a call is refused. The launcher has no texts: the runtime words a failure when it happens,
/// and the compiler words in advance all that an object can report.
struct Failure {
  enum Cause : uint32_t {
    None,
    Overflow,
    /// The subject is a size.
    NegativeSize,
    /// The subject is an equality.
    BrokenEquality,
    /// The subject is a check.
    FailedCheck,
    // From here on the subject is a region.
    TooLarge,
    InternalOverlap,
    OutOfBounds,
    NullPointer,
    Misaligned,
    Overlap,
    // These arise only in objects, and have no subject.
    UnsupportedCpu,
    SmallWorkspace,
    OutOfMemory,
    NullShapes,
    CauseCount
  };

  Failure(Cause cause = None, size_t subject = 0, size_t other = 0)
      : cause(cause), subject(subject), other(other) {}
  explicit operator bool() const { return cause != None; }

  Cause cause;
  uint32_t subject;
  /// For an `Overlap`, the region that the written subject meets.
  uint32_t other;
};

/// Leaves the value in `stack[0]`, which has room for a word a step. False if a step overflows.
bool evaluate(Span<const SizeStep> steps, const int64_t *symbols, int64_t *stack);

struct BoundBuffer {
  size_t region;
  int64_t offset;
};

/// A call that has tasks at these sizes.
struct BoundCall {
  const Call *call;
  const int64_t *parameters;
  /// Where its buffers start in `Binding::buffers`.
  size_t firstBuffer;
  /// Both are positive.
  int64_t tasks, work;
  /// The work of the launch's earlier calls.
  int64_t workBefore;
};

struct BoundLaunch {
  Span<BoundCall> calls;
  /// Sums over the calls.
  int64_t tasks = 0, work = 0;
  Span<const Check> checks;
  /// Where their bytes start in `Binding::buffers`.
  size_t firstCheck = 0;
};

struct Binding {
  const Plan *plan = nullptr;
  /// By `SizeId`.
  int64_t *sizes = nullptr;
  /// For each tensor, from its first element to the end of its last.
  int64_t *tensorBytes = nullptr;
  /// Those that have calls.
  Span<BoundLaunch> launches;
  Span<BoundBuffer> buffers;
  int64_t workspaceBytes = 0;
  /// The most that any call needs.
  int64_t scratchBytes = 0;
};

size_t bindingBytes(const Plan &plan);

/// Fills in `binding`, which then points into `memory`: `bindingBytes` on an 8-byte boundary.
/// After a failure its `sizes` still serve to word the message.
Failure bind(const Plan &plan, const int64_t *symbols, void *memory, Binding &binding);

} // namespace opweld::launcher

#endif // OPWELD_RUNTIME_LAUNCHER_BIND_H
