// The thresholds of CPU code generation. None of them changes a result.

#ifndef OPWELD_CODEGEN_CPU_TUNING_H
#define OPWELD_CODEGEN_CPU_TUNING_H

#include <cstddef>
#include <cstdint>

namespace opweld::codegen::cpu {

constexpr int64_t kCacheLine = 64;
/// Addresses that are this far apart compete for the same 8 or 12 places of the first cache.
constexpr int64_t kCacheSetPeriod = 4096;

/// A launch that moves more than stays in the shared cache stores past it, which spares reading
/// each line before it is written. With 32 MB of L3, that starts to pay between 16 and 24 MB.
constexpr int64_t kStreamingBytes = 20 << 20;
/// Shorter rows stream only if they end on a cache line: a partly streamed line costs more than it
/// saves.
constexpr int64_t kShortestStreamedRow = 256;

/// A launch that moves less is taken to be in the core's own cache.
constexpr int64_t kLargeBytes = 2 << 20;
constexpr int64_t kPrefetchDistanceBytes = 4096;
/// A strip reads many rows at once, so each needs less of a lead.
constexpr int64_t kStripPrefetchDistanceBytes = 256;
/// Several sweeps over a row prefetch the next row, unless that would push this one out of cache.
constexpr int64_t kLongestPrefetchedRowBytes = 4 << 20;
/// Short rows look this far ahead. On Zen 4, LayerNorm on rows of 4 kB takes an eighth longer with
/// a lead of one row.
constexpr int64_t kRowLeadBytes = 16 << 10;

/// The lanes of vectors that take several registers. Groups and tiles are made of whole long ones.
constexpr int64_t kLongVector = 32;
constexpr int64_t kLongestVector = 64;
constexpr size_t kMaxNodesForLongVectors = 96;
/// The columns of a strip: whole cache lines of any type, so that no two tasks write to one.
constexpr int64_t kStripColumns = 64;

/// The elements of one task where no reduction fixes them.
constexpr int64_t kElementsPerTask = 4096;
/// The same for a group of short rows, whose sweeps then find their operands in L1.
constexpr int64_t kElementsPerGroup = 2048;
/// What reducing such a group adds to a sweep, in instructions for each vector.
constexpr int64_t kCostOfGroupReduction = 6;
/// What a sweep that only reduces saves by going row by row, in the same unit.
constexpr int64_t kCostOfGoingAcross = 4;
/// Up to this many columns, a Column kernel keeps its partial results in registers.
constexpr int64_t kNarrowColumns = 128;
/// With more, it does so for this many rows at a time.
constexpr int64_t kRowsPerBand = 4;
/// A Transpose tile has about this many rows. A group of short rows has at most this many elements.
constexpr int64_t kTileRows = 128;
constexpr int64_t kTileElements = 64 << 10;
/// A launch that fits the shared cache needs no long runs, and does a tenth better with a tile in
/// L1, if that is made of whole cache lines. Otherwise it takes up to twice as long.
constexpr int64_t kSmallTileSide = 64;
/// How many rows of a tile ahead the operands that are not transposed are prefetched.
constexpr int64_t kTilePrefetchRows = 2;

/// A Row kernel keeps a value for its later sweeps if recomputing takes this many instructions,
/// and if a row of it stays in cache.
constexpr unsigned kCostWorthKeeping = 8;
constexpr int64_t kLongestKeptRow = 128 << 10;

/// Where masks are cheap, a kernel of up to this many points masks every vector. That halves its
/// code and the time to compile it.
constexpr int64_t kAlwaysMaskedPoints = 16 << 10;

/// What an instruction counts for in `Call::work`, which is in bytes.
constexpr double kBytesPerInstruction = 4;

/// The values are LLVM's degrees of locality.
enum class Prefetch : uint8_t { UsedOnce = 0, IntoSecondLevel = 2, IntoFirstLevel = 3 };

/// What differs between kinds of core that have the same instructions.
struct CoreTuning {
  /// On Zen 4, prefetching into L1 makes the norms up to 40% slower.
  Prefetch prefetch = Prefetch::IntoSecondLevel;
  /// A launch that moves less stores through the cache.
  int64_t streamingBytes = kStreamingBytes;
  /// A launch that moves less leaves its plain runs to the hardware's own prefetching.
  int64_t prefetchingBytes = kLargeBytes;
  /// The same for going down several rows at once, which is no plain run.
  int64_t columnPrefetchingBytes = kLargeBytes;
  /// Zen 3 reads long runs of wide elements up to 15% faster by itself, unless stores stream too.
  bool leavesWideRunsToHardware = false;
  /// The elements of a large Transpose tile, unless its rows would get too short. Zen 4 takes a
  /// fifth longer with 128 × 128, and Zen 3, whose second cache is half as large, a third longer
  /// with more.
  int64_t tileElements = kTileElements;
  /// With fewer instructions for each vector, the longest ones only take longer to compile.
  /// On Zen 4 they spare a float16 GeLU a sixth of its time, and a softmax nothing.
  int64_t costForLongestVectors = 40;
  /// The same for a map or rows of 16-bit floats, whose roundings lengthen the chains.
  int64_t costForLongestNarrowVectors = costForLongestVectors;
  /// With half as wide arithmetic, recomputing an exponential costs more than the shared cache.
  int64_t longestKeptRow = kLongestKeptRow;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_TUNING_H
