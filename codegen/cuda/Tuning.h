// The numbers that shape GPU code without changing its results. None has been tuned on a device.

#ifndef OPWELD_CODEGEN_CUDA_TUNING_H
#define OPWELD_CODEGEN_CUDA_TUNING_H

#include <cstdint>

namespace opweld::codegen::cuda {

/// The widest load or store.
constexpr int64_t kVectorBytes = 16;
/// Where element types differ, a thread takes at most one sector of the widest.
constexpr int64_t kSectorBytes = 32;

/// A thread issues the loads of up to this many steps before it uses any of them,
constexpr int64_t kMaxStepsInBatch = 4;
/// as long as they fit this many registers,
constexpr int64_t kBatchRegisters = 48;
/// and the arithmetic of the batch stays below this many instructions.
constexpr int64_t kBatchInstructions = 768;

/// A row stays in registers if a thread's part of it takes at most this many.
constexpr int64_t kRowRegisters = 96;
/// And if the code for all its steps stays below this many instructions.
constexpr int64_t kRowInstructions = 4096;

/// A contraction is tiled if both sides of its result are at least this long.
constexpr int64_t kShortestTiledSide = 8;
/// A scatter divides its results among about this many owners.
constexpr int64_t kScatterThreads = 1 << 15;

/// The values that warps exchange between two barriers, each through 4 kB of shared memory.
constexpr size_t kValuesPerExchange = 4;
/// Bounds the size of an entry, and with it the time to compile it.
constexpr size_t kMaxBodiesInGrid = 32;

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_TUNING_H
