#include "runtime/cuda/sim/RaceDetector.h"

#include <bit>

namespace opweld::cuda::sim {

RaceDetector::RaceDetector(uint32_t sharedBytes, uint32_t granule, uint32_t threads)
    : granuleBits(std::countr_zero(granule)), cells(sharedBytes >> granuleBits),
      lastWarpBarrier(sharedBytes == 0 ? 0 : size_t{threads} * kWarpSize) {}

void RaceDetector::passWarpBarrier(uint32_t warp, uint32_t mask) {
  if (cells.empty())
    return;
  ++now;
  for (uint32_t lanes = mask; lanes != 0; lanes &= lanes - 1) {
    size_t thread = warp * kWarpSize + std::countr_zero(lanes);
    for (uint32_t others = mask; others != 0; others &= others - 1)
      lastWarpBarrier[thread * kWarpSize + std::countr_zero(others)] = now;
  }
}

bool RaceDetector::races(Stamp earlier, uint32_t thread) const {
  if (earlier.time < lastBlockBarrier || earlier.thread == thread)
    return false;
  return earlier.thread / kWarpSize != thread / kWarpSize ||
         earlier.time >= lastWarpBarrier[thread * kWarpSize + earlier.thread % kWarpSize];
}

std::optional<RaceDetector::Conflict> RaceDetector::conflictWith(Witnesses earlier, uint32_t thread,
                                                                 bool wereStores) const {
  for (Stamp stamp : {earlier.last, earlier.other})
    if (races(stamp, thread))
      return Conflict{static_cast<uint32_t>(stamp.thread), wereStores};
  return std::nullopt;
}

void RaceDetector::add(Witnesses &witnesses, Stamp stamp) const {
  // One from another warp is the better witness, since no warp barrier can order it.
  bool hasWitness = witnesses.other.time >= lastBlockBarrier &&
                    witnesses.other.thread / kWarpSize != stamp.thread / kWarpSize;
  if (!hasWitness && races(witnesses.last, stamp.thread))
    witnesses.other = witnesses.last;
  witnesses.last = stamp;
}

std::optional<RaceDetector::Conflict> RaceDetector::record(uint32_t thread, uint64_t offset,
                                                           Access access) {
  Stamp stamp{now, thread};
  if (access.isAtomic)
    atomics.resize(cells.size());
  for (uint64_t i = offset >> granuleBits; i < (offset + access.bytes) >> granuleBits; ++i) {
    Cell &cell = cells[i];
    if (races(cell.store, thread))
      return Conflict{static_cast<uint32_t>(cell.store.thread), true};
    if (!atomics.empty() && !access.isAtomic)
      if (std::optional<Conflict> conflict = conflictWith(atomics[i], thread, true))
        return conflict;
    if (access.isStore)
      if (std::optional<Conflict> conflict = conflictWith(cell.loads, thread, false))
        return conflict;
    if (access.isAtomic)
      add(atomics[i], stamp);
    else if (access.isStore)
      cell.store = stamp;
    else
      add(cell.loads, stamp);
  }
  return std::nullopt;
}

} // namespace opweld::cuda::sim
