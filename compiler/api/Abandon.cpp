// An exception would not do. MLIR does not check what `malloc` returns, and LLVM's containers are
// left in states that their destructors do not survive.
//
// Nor has LLVM a way to be stopped, but each of its stages allocates all the time. So allocations
// are also where an interruption takes effect.

#include "compiler/api/Abandon.h"

#include "compiler/api/SharedState.h"
#include "runtime/ThreadLocals.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/ErrorHandling.h"

#include <atomic>
#include <csetjmp>
#include <cstdlib>
#include <mutex>
#include <new>

extern "C" {
void *realMalloc(size_t bytes) __asm__("__real_malloc");
void *realCalloc(size_t count, size_t bytes) __asm__("__real_calloc");
void *realRealloc(void *old, size_t bytes) __asm__("__real_realloc");
void *realAlignedAlloc(size_t alignment, size_t bytes) __asm__("__real_aligned_alloc");
void *wrappedMalloc(size_t bytes) __asm__("__wrap_malloc");
void *wrappedCalloc(size_t count, size_t bytes) __asm__("__wrap_calloc");
void *wrappedRealloc(void *old, size_t bytes) __asm__("__wrap_realloc");
void *wrappedAlignedAlloc(size_t alignment, size_t bytes) __asm__("__wrap_aligned_alloc");
}

namespace opweld::api {
namespace {

constexpr size_t kSpareBytes = 1 << 20;
/// Spreads the cost of reading the clock.
constexpr unsigned kAllocationsPerPoll = 64;

struct Escape {
  Interruption &interruption;
  unsigned allocations = 0;
  /// Memory ran out in shared state, so the work ends at its first allocation outside that.
  bool isDue = false;
  std::jmp_buf target;
};

/// Each thread's `Escape`. The first use of a `thread_local` would itself allocate.
const ThreadKey escapeKey;
/// Given up when memory is exhausted, so that the caller has room to report it.
constinit std::atomic<void *> spare = nullptr;
constinit thread_local bool hasUnfinished = false;

Escape *currentEscape() { return static_cast<Escape *>(escapeKey.get()); }

void pollInterruption(Escape &escape) {
  if (isInSharedState())
    return;
  // The caller's callback may call the compiler, and no escape may skip its frames.
  escapeKey.set(nullptr);
  bool stops = escape.interruption.poll();
  escapeKey.set(&escape);
  if (stops)
    abandon();
}

void runOutOfMemory() {
  if (!currentEscape())
    return;
  std::free(spare.exchange(nullptr));
  abandon();
}

void *allocateOrAbandon(size_t bytes, auto allocate) {
  Escape *escape = currentEscape();
  if (escape && escape->isDue && !isInSharedState())
    abandon();
  if (escape && ++escape->allocations % kAllocationsPerPoll == 0)
    pollInterruption(*escape);
  void *memory = allocate();
  // Leaving here would break shared state for good, so the spare memory carries the work out of it.
  if (!memory && bytes != 0 && escape && isInSharedState()) {
    std::free(spare.exchange(nullptr));
    escape->isDue = true;
    memory = allocate();
  }
  if (!memory && bytes != 0)
    runOutOfMemory();
  return memory;
}

/// LLVM also reports a size that no allocator could serve.
void installHandler() {
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    runOutOfMemory();
    throw std::bad_alloc();
  });
}

bool holdSpare() {
  if (!spare)
    std::free(spare.exchange(realMalloc(kSpareBytes)));
  return spare != nullptr;
}

bool runsToItsEnd(Interruption &interruption, const std::function<void()> &work) {
  Escape escape{interruption};
  if (!holdSpare() || !escapeKey.set(&escape))
    return false;
  llvm::scope_exit leave([] {
    escapeKey.set(nullptr);
    abandonSharedState();
  });
  hasUnfinished = true;
  if (setjmp(escape.target) != 0)
    return false;
  work();
  hasUnfinished = false;
  return true;
}

} // namespace

bool runUnlessAbandoned(Interruption &interruption, const std::function<void()> &work) {
  static std::once_flag once;
  std::call_once(once, installHandler);
  return !isSharedStateBroken() && runsToItsEnd(interruption, work);
}

void abandon() {
  if (Escape *escape = currentEscape())
    std::longjmp(escape->target, 1);
}

bool hasUnfinishedWork() { return hasUnfinished; }

} // namespace opweld::api

using opweld::api::allocateOrAbandon;

void *wrappedMalloc(size_t bytes) {
  return allocateOrAbandon(bytes, [&] { return realMalloc(bytes); });
}

void *wrappedCalloc(size_t count, size_t bytes) {
  return allocateOrAbandon(count * bytes, [&] { return realCalloc(count, bytes); });
}

void *wrappedRealloc(void *old, size_t bytes) {
  return allocateOrAbandon(bytes, [&] { return realRealloc(old, bytes); });
}

void *wrappedAlignedAlloc(size_t alignment, size_t bytes) {
  return allocateOrAbandon(bytes, [&] { return realAlignedAlloc(alignment, bytes); });
}
