// Estimates, from the sectors that some blocks touch, what all blocks move to and from memory.

#ifndef OPWELD_COMPILER_EXPLAIN_COUNT_CACHE_H
#define OPWELD_COMPILER_EXPLAIN_COUNT_CACHE_H

#include "compiler/explain/count/Sample.h"

#include "llvm/ADT/DenseMap.h"

#include <array>
#include <vector>

namespace opweld::count {

/// The cache starts empty, and keeps what was used last. The blocks that run at once share it
/// equally, so a block finds a sector again unless it has brought in its share since. What blocks
/// find of each other's is judged for each buffer as a whole; `Cache.cpp` has the rules.
class Cache {
public:
  Cache(size_t buffers, int64_t blocks, int64_t residentBlocks);

  void startBlock(const Sample::Block &next);
  /// `sector` is an address divided by `kSectorBytes`.
  void touch(size_t buffer, uint64_t sector, bool isStore);

  /// The bytes that are read from memory, or written to it.
  double traffic(const Sample &sample, bool isStore) const;

private:
  /// Each array has an entry for loads, and one for stores.
  struct Line {
    /// The last block to move it, counted from 1 in the order of the sample.
    std::array<int32_t, 2> movedBy{};
    int32_t usedBy = 0;
    bool isDirty = false;
    /// The value of `clock` at its last use.
    int64_t usedAt = 0;
  };
  /// The loads of one buffer, or its stores.
  struct Stream {
    /// The sectors that each block needs, and those that it needs again after losing them.
    Sample::Sum needed, lost;
    /// Of the blocks that follow a neighbour: the sectors needed, and those that both need.
    int64_t afterNeighbour = 0, inCommon = 0;
    int64_t distinct = 0;
    uint64_t lowest = UINT64_MAX, highest = 0;
  };

  double sectorsMoved(const Stream &stream, const Sample &sample, double allSectors) const;

  std::vector<std::array<Stream, 2>> streams;
  llvm::DenseMap<uint64_t, Line> lines;
  int64_t waves, share;
  Sample::Block block;
  int32_t serial = 0;
  /// Counts the sectors that have come in.
  int64_t clock = 0;
};

} // namespace opweld::count

#endif // OPWELD_COMPILER_EXPLAIN_COUNT_CACHE_H
