// Finds accesses to shared memory that no barrier puts in order, whichever of them ran first.

#ifndef OPWELD_RUNTIME_CUDA_SIM_RACEDETECTOR_H
#define OPWELD_RUNTIME_CUDA_SIM_RACEDETECTOR_H

#include "runtime/cuda/sim/KernelAbi.h"

#include <optional>
#include <vector>

namespace opweld::cuda::sim {

class RaceDetector {
public:
  /// The earlier of two accesses that race.
  struct Conflict {
    uint32_t thread = 0;
    bool wasStore = false;
  };

  RaceDetector(uint32_t sharedBytes, uint32_t granule, uint32_t threads);

  /// Orders all that came before. The start of a block counts as one too.
  void passBlockBarrier() { lastBlockBarrier = ++now; }
  void passWarpBarrier(uint32_t warp, uint32_t mask);
  std::optional<Conflict> record(uint32_t thread, uint64_t offset, Access access);

private:
  /// The clock ticks at each barrier, so time 0 means never.
  struct Stamp {
    uint64_t time : 48 = 0;
    uint64_t thread : 16 = 0;
  };
  /// Of accesses that do not race among themselves, two stand for all: an access of another sort by
  /// one of their threads still races with the other.
  struct Witnesses {
    Stamp last, other;
  };
  struct Cell {
    Stamp store;
    Witnesses loads;
  };

  bool races(Stamp earlier, uint32_t thread) const;
  std::optional<Conflict> conflictWith(Witnesses earlier, uint32_t thread, bool wereStores) const;
  void add(Witnesses &witnesses, Stamp stamp) const;

  uint32_t granuleBits;
  std::vector<Cell> cells;
  /// For each cell, from the first atomic on.
  std::vector<Witnesses> atomics;
  /// For each thread and lane, the last warp barrier that both passed.
  std::vector<uint64_t> lastWarpBarrier;
  uint64_t lastBlockBarrier = 1;
  uint64_t now = 1;
};

} // namespace opweld::cuda::sim

#endif // OPWELD_RUNTIME_CUDA_SIM_RACEDETECTOR_H
