#include "python/native/ResultMemory.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <pthread.h>
#include <sys/mman.h>

namespace opweld::python {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kPage = 4096;
constexpr size_t kHugePage = 2 << 20;
/// Below this, malloc keeps freed memory by itself.
constexpr size_t kLarge = 32 << 10;
constexpr size_t kMaxIdleBytes = size_t(1) << 30;
/// Bounds the search when the sizes keep changing.
constexpr size_t kMaxIdleBlocks = 1024;

/// Stands right before the data.
struct Block {
  void *allocation;
  size_t capacity;
  /// The pool's, when the block was last taken from it.
  size_t generation;
  Block *newer;
  Block *older;
};

Block *blockOf(void *data) { return static_cast<Block *>(data) - 1; }

/// A store and a load whose addresses are alike modulo a page slow each other down, by up to a
/// quarter on Zen 4. Large arrays tend to start near the start of a page, so results start further
/// in, and apart from each other.
size_t nextOffsetInPage() {
  constexpr size_t kFirst = 1024;
  constexpr size_t kStep = 512;
  constexpr size_t kPlaces = 5;
  static constinit std::atomic<size_t> count = 0;
  return kFirst + count++ % kPlaces * kStep;
}

Block *newBlock(size_t bytes) {
  if (bytes > PTRDIFF_MAX)
    return nullptr;
  size_t alignment = bytes < kLarge ? kAlignment : kPage;
  size_t offset = bytes < kLarge ? 0 : nextOffsetInPage();
  size_t space = bytes + sizeof(Block) + alignment;
  void *allocation = nullptr;
  if (bytes < kHugePage)
    allocation = std::malloc(space);
  else if (posix_memalign(&allocation, kHugePage, space) == 0)
    madvise(allocation, space, MADV_HUGEPAGE);
  if (!allocation)
    return nullptr;
  auto *data = static_cast<std::byte *>(allocation) + sizeof(Block);
  data += (offset - reinterpret_cast<uintptr_t>(data)) % alignment;
  return new (blockOf(data)) Block{allocation, bytes};
}

/// The large blocks that are not in use. They take at most twice what has been in use at once.
class Pool {
public:
  Block *take(size_t bytes) {
    std::lock_guard lock(mutex);
    // The newest is the likeliest to be in a cache.
    Block *block = newest;
    while (block && (block->capacity < bytes || block->capacity - bytes > bytes / 4))
      block = block->older;
    if (block)
      unlink(block);
    else
      while (!(block = newBlock(bytes)) && oldest)
        dropOldest();
    if (!block)
      return nullptr;
    block->generation = generation;
    usedBytes += block->capacity;
    peakBytes = std::max(peakBytes, usedBytes);
    return block;
  }

  void put(Block *block) {
    std::lock_guard lock(mutex);
    usedBytes -= block->capacity;
    if (block->capacity > kMaxIdleBytes || block->generation != generation)
      return std::free(block->allocation);
    block->newer = nullptr;
    block->older = newest;
    (newest ? newest->newer : oldest) = block;
    newest = block;
    idleBytes += block->capacity;
    ++idleBlocks;
    while (idleBytes > std::min(2 * peakBytes, kMaxIdleBytes) || idleBlocks > kMaxIdleBlocks)
      dropOldest();
  }

  void clear() {
    std::lock_guard lock(mutex);
    while (oldest)
      dropOldest();
    peakBytes = usedBytes;
    ++generation;
  }

  std::mutex mutex;

private:
  void unlink(Block *block) {
    (block->newer ? block->newer->older : newest) = block->older;
    (block->older ? block->older->newer : oldest) = block->newer;
    idleBytes -= block->capacity;
    --idleBlocks;
  }

  void dropOldest() {
    Block *block = oldest;
    unlink(block);
    std::free(block->allocation);
  }

  Block *newest = nullptr;
  Block *oldest = nullptr;
  size_t idleBlocks = 0;
  size_t idleBytes = 0;
  size_t usedBytes = 0;
  size_t peakBytes = 0;
  size_t generation = 0;
};

constinit Pool pool;
// Other libraries free their arrays while the process exits.
static_assert(std::is_trivially_destructible_v<Pool>);

[[gnu::constructor]] void prepareForForks() {
  auto unlock = [] { pool.mutex.unlock(); };
  pthread_atfork([] { pool.mutex.lock(); }, unlock, unlock);
}

} // namespace

void *allocateResult(size_t bytes) {
  Block *block = bytes < kLarge ? newBlock(bytes) : pool.take(bytes);
  return block ? block + 1 : nullptr;
}

void freeResult(void *data) {
  if (!data)
    return;
  Block *block = blockOf(data);
  if (block->capacity < kLarge)
    std::free(block->allocation);
  else
    pool.put(block);
}

void stopKeepingResults() { pool.clear(); }

void *resizeResult(void *data, size_t bytes) {
  void *moved = allocateResult(bytes);
  if (moved && data) {
    std::memcpy(moved, data, std::min(bytes, blockOf(data)->capacity));
    freeResult(data);
  }
  return moved;
}

} // namespace opweld::python
