// What the simulator counts of a GPU kernel. docs/internals/cuda.md defines each figure.

#ifndef OPWELD_COMPILER_EXPLAIN_COUNT_COUNTS_H
#define OPWELD_COMPILER_EXPLAIN_COUNT_COUNTS_H

#include <cstdint>
#include <string>

namespace opweld {

/// What follows one after another in a block: each figure is the largest of any block that ran.
struct Chain {
  int64_t instructions = 0;
  int64_t waits = 0;
  int64_t barriers = 0;
};

/// Sums over all blocks of one step, scaled up from those that ran.
struct StepCounts {
  /// Such as "split_combine".
  std::string name;
  /// Counted from 0.
  int64_t launch = 0;
  int64_t blocks = 0;
  int64_t sampledBlocks = 0;
  /// Those that touch global memory.
  int64_t workingBlocks = 0;
  /// These two are for one block.
  int64_t threads = 0;
  int64_t sharedBytes = 0;

  /// A warp's loads, stores and atomics in global memory, and the sectors that each one touches.
  int64_t requests = 0;
  int64_t sectors = 0;
  int64_t atomics = 0;
  /// What the caches do not catch of that.
  int64_t bytesRead = 0;
  int64_t bytesWritten = 0;

  /// A warp's accesses to shared memory, and the passes over the banks that conflicts add.
  int64_t sharedRequests = 0;
  int64_t bankConflicts = 0;

  /// Of all threads.
  int64_t instructions = 0;
  Chain chain;
  /// If not empty, why the figures are only lower bounds.
  std::string caveat;
};

} // namespace opweld

#endif // OPWELD_COMPILER_EXPLAIN_COUNT_COUNTS_H
