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

void RaceDetector::recordLoad(Cell &cell, Stamp stamp) const {
  // A load from another warp is the better witness, since no warp barrier can order it.
  bool hasWitness = cell.otherLoad.time >= lastBlockBarrier &&
                    cell.otherLoad.thread / kWarpSize != stamp.thread / kWarpSize;
  if (!hasWitness && races(cell.load, stamp.thread))
    cell.otherLoad = cell.load;
  cell.load = stamp;
}

std::optional<RaceDetector::Conflict> RaceDetector::record(uint32_t thread, uint64_t offset,
                                                           Access access) {
  Stamp stamp{now, thread};
  for (uint64_t i = offset >> granuleBits; i < (offset + access.bytes) >> granuleBits; ++i) {
    Cell &cell = cells[i];
    if (races(cell.store, thread))
      return Conflict{static_cast<uint32_t>(cell.store.thread), true};
    if (!access.isStore) {
      recordLoad(cell, stamp);
      continue;
    }
    for (Stamp load : {cell.load, cell.otherLoad})
      if (races(load, thread))
        return Conflict{static_cast<uint32_t>(load.thread), false};
    cell.store = stamp;
  }
  return std::nullopt;
}

} // namespace opweld::cuda::sim
