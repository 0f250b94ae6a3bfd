// The numbers that shape GPU code without changing its results. None has been tuned on a device.

#ifndef OPWELD_CODEGEN_CUDA_TUNING_H
#define OPWELD_CODEGEN_CUDA_TUNING_H

#include <array>
#include <cstddef>
#include <cstdint>

namespace opweld::codegen::cuda {

/// The nominal device, an H100, and the shared memory that one of its blocks can have.
constexpr int64_t kMultiprocessors = 132;
constexpr int64_t kSharedBytes = 227 << 10;

/// The widest load or store.
constexpr int64_t kVectorBytes = 16;
/// Where element types differ, a thread takes at most one sector of the widest.
constexpr int64_t kSectorBytes = 32;
/// Of a vector in a reduction or a transposed tile.
constexpr int64_t kMaxLanes = 8;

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
/// A longer one stays in shared memory, or begins there if it is at most this many times too long.
constexpr int64_t kLongestKeptShare = 4;
/// Beyond this, several grids are faster than a block for each of a few rows.
constexpr int64_t kLongestRowOfOneBlock = 1 << 16;
/// Rows of a run-time length have a form for up to each of these.
constexpr std::array<int64_t, 2> kShortRows = {8, 64};
/// A tile of columns is at least this wide if there are that many, which gives whole cache lines.
constexpr int64_t kVectorsAcrossTile = 8;

/// Each thread of a scatter or an update looks through up to this many indices. More are sorted.
constexpr int64_t kMaxSearchedIndices = 32;

/// The terms that a block's threads hand each other at once, through static shared memory.
constexpr int64_t kExchangeBytes = 32 << 10;
/// Bounds the size of an entry, and with it the time to compile it.
constexpr size_t kMaxBodiesInGrid = 32;

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_TUNING_H
