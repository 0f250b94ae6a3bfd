#include "compiler/explain/count/Cache.h"

#include "compiler/explain/count/Device.h"

namespace opweld::count {

constexpr int64_t kCacheSectors = kCacheBytes / kSectorBytes;

Cache::Cache(size_t buffers, int64_t blocks, int64_t residentBlocks)
    : streams(buffers), waves((blocks + residentBlocks - 1) / residentBlocks),
      share(kCacheSectors / std::min(blocks, residentBlocks)) {}

void Cache::startBlock(const Sample::Block &next) {
  block = next;
  ++serial;
}

void Cache::touch(size_t buffer, uint64_t sector, bool isStore) {
  Line &line = lines[sector];
  bool isKept = line.usedBy == serial && clock - line.usedAt <= share;
  bool isFree = isKept && (!isStore || line.isDirty);
  line.isDirty = isStore || (isKept && line.isDirty);
  line.usedBy = serial;
  line.usedAt = clock += !isKept;
  if (isFree)
    return;
  Stream &stream = streams[buffer][isStore];
  int32_t earlier = std::exchange(line.movedBy[isStore], serial);
  if (earlier == serial)
    return stream.lost.add(block);
  stream.needed.add(block);
  stream.afterNeighbour += block.followsNeighbour;
  stream.inCommon += block.followsNeighbour && earlier == serial - 1;
  stream.distinct += earlier == 0;
  stream.lowest = std::min(stream.lowest, sector);
  stream.highest = std::max(stream.highest, sector);
}

double Cache::sectorsMoved(const Stream &stream, const Sample &sample, double allSectors) const {
  if (stream.distinct == 0)
    return 0;
  auto real = [](auto number) { return static_cast<double>(number); };
  double needed = sample.scale(stream.needed);
  double lost = sample.scale(stream.lost);
  double footprint =
      sample.isWhole() ? real(stream.distinct) : real(stream.highest - stream.lowest + 1);
  double once = std::min(needed, footprint);
  // This much passes through the cache between two uses of a sector. A weight that every row
  // reads stays there.
  if (footprint * allSectors / (needed + lost) <= kCacheSectors)
    return once;
  // Otherwise a block profits from its neighbour, and those that run at once from each other.
  double common = real(stream.inCommon) / real(std::max<int64_t>(stream.afterNeighbour, 1));
  return std::max(once, std::min(needed * (1 - common), real(waves) * footprint)) + lost;
}

double Cache::traffic(const Sample &sample, bool isStore) const {
  double allSectors = 0;
  for (const auto &both : streams)
    for (const Stream &stream : both)
      allSectors += sample.scale(stream.needed) + sample.scale(stream.lost);
  double sectors = 0;
  for (const auto &both : streams)
    sectors += sectorsMoved(both[isStore], sample, allSectors);
  return sectors * kSectorBytes;
}

} // namespace opweld::count
