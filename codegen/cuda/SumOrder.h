// The order in which the GPU adds up a reduction. It depends on the number of reduced elements and
// on whether the last axis is reduced, and on nothing else, so every schedule gives the same bits.
//
// The reduced elements, in row-major order, are cut into chunks. A chunk is reduced in its own type
// (f32 for 16-bit floats):
//
// - If the last axis is reduced, a chunk has 8,192 elements. Element k goes to lane k mod
//   `laneCount`, each lane adds up in ascending order, and the lanes are combined as a tree.
// - Otherwise a chunk has `rowsPerChunk` elements, added up in ascending order.
//
// Chunk c then goes to slot c mod 64. Each slot adds up in ascending order, floats in f64. The
// slots are combined as a tree, and the result is rounded once.
//
// A tree combines neighbours first: 0 with 1 and 2 with 3, then those pairs, and so on. So a thread
// can own any power of two of neighbouring lanes, and empty lanes and slots can be left out.
//
// Scans and segment sums add one element after another in f64, and a scatter in the element type.
// Only a contraction follows `ir/SumOrder.h` so far.

#ifndef OPWELD_CODEGEN_CUDA_SUMORDER_H
#define OPWELD_CODEGEN_CUDA_SUMORDER_H

#include "ir/kernel/Schedule.h"

namespace opweld::codegen::cuda {

constexpr int64_t kWarpThreads = 32;
/// The same for all kernels, so that any of them can share a grid.
constexpr int64_t kBlockThreads = 256;
/// The 64-bit words in the 4 kB of parameters that every device takes.
constexpr size_t kMaxWords = 512;

constexpr int64_t kMaxLanes = 1024;
/// A step gives each lane one element.
constexpr int64_t kStepsPerChunk = 8;
constexpr int64_t kMaxSlots = 64;
/// `rowsPerChunk` and `Partials::rowLength` are multiples of it.
constexpr int64_t kGranule = 8;

/// A power of two: enough for one step up to 32 elements, and for four steps up to 4,096.
gk::Size laneCount(const gk::Size &length);
gk::Size rowsPerChunk(const gk::Size &rows);
/// The chunks for each result of `reduction`.
gk::Size chunkCount(const gk::Body &body, const gk::ReductionAxes &reduction);
/// The slots that are not empty, rounded up to a power of two.
gk::Size slotCount(const gk::Size &chunks);

/// A sum of [n, c, 1] over axes 0 and 2 reduces the last axis, but a kernel has no loop for a fixed
/// 1. This moves the other reduced axes to the end, so that it is added as for a run-time 1.
void keepRunsOfOneAsRows(mlir::Block &block);

/// Where the reductions that are combined later keep one value for each chunk, as an array of
/// [outer, chunk, rowLength].
struct Partials {
  /// In bytes, by the id of the reduction.
  llvm::DenseMap<gk::NodeId, gk::Size> offsets;
  gk::Size chunks;
  /// The kept inner loop, padded so that vectors are whole and aligned. 1 for a Split.
  gk::Size rowLength;
  gk::Size bytes;

  Partials(const gk::Body &body, const gk::Schedule &schedule);
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SUMORDER_H
