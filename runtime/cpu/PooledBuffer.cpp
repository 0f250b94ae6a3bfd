// Each thread has a slot for each use. A launch that finds its slot large enough takes no lock, and
// shares no cache line with other threads. All slots are in one list, so that any thread can take
// or free the memory of those that are idle.

#include "runtime/cpu/PooledBuffer.h"

#include "runtime/PerThread.h"
#include "runtime/ThreadLocals.h"

#include <array>
#include <atomic>
#include <mutex>
#include <sys/mman.h>
#include <utility>

namespace opweld {
namespace {

/// From this size on, a thread takes another's idle memory before it allocates. Smaller buffers are
/// worth more in the cache of their own core.
constexpr int64_t kLargeBytes = 2 << 20;

/// A slot is `Orphaned` if its owner has gone while another module's launch was using it.
enum class State : uint8_t { Idle, Busy, Orphaned };

/// Guards the list, the total, and each change of a slot's buffer or owner.
constinit std::mutex mutex;
constinit PooledBuffer::Slot *firstSlot = nullptr;
constinit int64_t pooledBytes = 0;

} // namespace

struct alignas(64) PooledBuffer::Slot {
  Slot() {
    std::lock_guard lock(mutex);
    next = std::exchange(firstSlot, this);
  }
  ~Slot() {
    std::lock_guard lock(mutex);
    drop();
    Slot **link = &firstSlot;
    while (*link != this)
      link = &(*link)->next;
    *link = next;
  }
  Slot(const Slot &) = delete;
  Slot &operator=(const Slot &) = delete;

  bool advance(State from, State to) { return state.compare_exchange_strong(from, to); }

  void keep(AlignedBuffer fresh, const void *module) {
    pooledBytes += fresh.size();
    buffer = std::move(fresh);
    owner = module;
  }

  AlignedBuffer giveUp() {
    pooledBytes -= buffer.size();
    owner = nullptr;
    return std::exchange(buffer, {});
  }

  void drop() {
    // `free` may leave tens of megabytes resident in each thread's arena.
    if (buffer.size() >= kLargeBytes)
      madvise(buffer.data(), buffer.size(), MADV_DONTNEED);
    giveUp();
  }

  bool dropIfIdle() {
    if (!advance(State::Idle, State::Busy))
      return false;
    drop();
    state = State::Idle;
    return true;
  }

  std::atomic<State> state = State::Idle;
  AlignedBuffer buffer;
  /// The module that the buffer was allocated for.
  const void *owner = nullptr;
  pthread_t thread = pthread_self();
  Slot *next = nullptr;
};

namespace {

using Slot = PooledBuffer::Slot;

/// Null if memory has run out.
Slot *slotOfThread(PooledBuffer::Use use) {
  try {
    return claimThreadLocals() ? &PerThread<std::array<Slot, 2>>::get()[use] : nullptr;
  } catch (const std::bad_alloc &) {
    return nullptr;
  }
}

bool takeFromAnother(Slot &slot, int64_t bytes) {
  for (Slot *other = firstSlot; other; other = other->next)
    if (other->buffer.size() >= bytes && other->advance(State::Idle, State::Busy)) {
      const void *owner = other->owner;
      slot.keep(other->giveUp(), owner);
      other->state = State::Idle;
      return true;
    }
  return false;
}

/// Frees idle memory until `bytes` more are within the bound, or none is left.
bool makeRoom(int64_t bytes) {
  for (Slot *slot = firstSlot; slot && pooledBytes + bytes > kMaxPooledBytes; slot = slot->next)
    slot->dropIfIdle();
  return pooledBytes + bytes <= kMaxPooledBytes;
}

/// The launches of the other threads never end in the child of a `fork`.
void resumeInChild() {
  for (Slot *slot = firstSlot; slot; slot = slot->next)
    if (!pthread_equal(slot->thread, pthread_self()))
      slot->state = State::Idle;
  mutex.unlock();
}

[[gnu::constructor]] void prepareForForks() {
  pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, resumeInChild);
}

} // namespace

void PooledBuffer::borrow(Use use, int64_t bytes, const void *module) {
  // A caller's `parallelFor` may start another launch on a thread whose slots are busy.
  if (Slot *found = bytes <= kMaxPooledBytes ? slotOfThread(use) : nullptr;
      found && found->advance(State::Idle, State::Busy))
    slot = found;
  memory = slot && slot->buffer.size() >= bytes ? slot->buffer.data() : allocate(bytes, module);
}

std::byte *PooledBuffer::allocate(int64_t bytes, const void *module) {
  std::lock_guard lock(mutex);
  if (slot) {
    slot->drop();
    if (bytes >= kLargeBytes && takeFromAnother(*slot, bytes))
      return slot->buffer.data();
  }
  if (!unpooled.reserve(bytes)) {
    makeRoom(kMaxPooledBytes);
    if (!unpooled.reserve(bytes))
      return nullptr;
  }
  std::byte *data = unpooled.data();
  if (slot && makeRoom(unpooled.size()))
    slot->keep(std::exchange(unpooled, {}), module);
  return data;
}

void PooledBuffer::giveBack() {
  if (slot->advance(State::Busy, State::Idle))
    return;
  std::lock_guard lock(mutex);
  slot->drop();
  slot->state = State::Idle;
}

void PooledBuffer::freeAllOf(const void *module) {
  std::lock_guard lock(mutex);
  for (Slot *slot = firstSlot; slot; slot = slot->next)
    while (slot->owner == module && slot->state != State::Orphaned && !slot->dropIfIdle())
      slot->advance(State::Busy, State::Orphaned);
}

} // namespace opweld
