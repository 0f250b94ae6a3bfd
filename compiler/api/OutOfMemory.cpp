// An exception would not do. MLIR does not check what `malloc` returns, and LLVM's containers are
// left in states that their destructors do not survive.

#include "compiler/api/OutOfMemory.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/ErrorHandling.h"

#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <cstdlib>
#include <mutex>
#include <new>
#include <pthread.h>

// The linker's `--wrap` sends the library's calls of `malloc` and `new`, and LLVM's, through these.
extern "C" void *realMalloc(size_t bytes) __asm__("__real_malloc");
extern "C" void *wrappedMalloc(size_t bytes) __asm__("__wrap_malloc");
extern "C" void *realNew(size_t bytes) __asm__("__real__Znwm");
extern "C" void *wrappedNew(size_t bytes) __asm__("__wrap__Znwm");

namespace opweld::api {
namespace {

constexpr size_t kSpareBytes = 1 << 20;

struct Escape {
  std::jmp_buf target;
  /// Of the allocation that is under way, or 0 if unknown.
  size_t bytes = 0;
};

/// Each thread's `Escape`. The first use of a `thread_local` would itself allocate.
pthread_key_t escapeKey;
std::atomic<bool> hasKey = false;
std::atomic<std::new_handler> earlierHandler = nullptr;
/// Given up when memory is exhausted, so that the caller has room to report it.
std::atomic<void *> spare = nullptr;
/// An allocation that is not known to be large may have failed in the middle of a one-time
/// initialisation, whose lock is then held for ever.
std::atomic<bool> wasExhausted = false;

Escape *currentEscape() {
  return static_cast<Escape *>(hasKey ? pthread_getspecific(escapeKey) : nullptr);
}

/// Returns only on a thread that is not inside `runWhileMemoryLasts`.
void abandon(size_t failedBytes = 0) {
  Escape *escape = currentEscape();
  if (!escape)
    return;
  if (std::max(failedBytes, escape->bytes) < kSpareBytes)
    wasExhausted = true;
  std::free(spare.exchange(nullptr));
  std::longjmp(escape->target, 1);
}

/// For the rest of the process, `new` behaves as it did.
void onFailedNew() {
  abandon();
  std::new_handler earlier = earlierHandler;
  if (!earlier)
    throw std::bad_alloc();
  earlier();
}

void install() {
  hasKey = pthread_key_create(&escapeKey, nullptr) == 0;
  earlierHandler = std::set_new_handler(onFailedNew);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    abandon();
    throw std::bad_alloc();
  });
}

bool holdSpare() {
  if (!spare)
    std::free(spare.exchange(realMalloc(kSpareBytes)));
  return spare != nullptr;
}

} // namespace

Status runWhileMemoryLasts(const std::function<void()> &work) {
  static std::once_flag once;
  std::call_once(once, install);
  if (wasExhausted)
    return Error{"an earlier compilation ran out of memory, so this process can compile no more",
                 Error::Kind::OutOfMemory};
  Escape escape;
  if (hasKey && holdSpare() && pthread_setspecific(escapeKey, &escape) == 0) {
    llvm::scope_exit leave([] { pthread_setspecific(escapeKey, nullptr); });
    if (setjmp(escape.target) == 0) {
      work();
      return Success{};
    }
  }
  return Error{"out of memory", Error::Kind::OutOfMemory};
}

} // namespace opweld::api

void *wrappedMalloc(size_t bytes) {
  void *memory = realMalloc(bytes);
  if (!memory && bytes != 0)
    opweld::api::abandon(bytes);
  return memory;
}

void *wrappedNew(size_t bytes) {
  auto *escape = opweld::api::currentEscape();
  if (!escape)
    return realNew(bytes);
  escape->bytes = bytes;
  void *memory = realNew(bytes);
  escape->bytes = 0;
  return memory;
}
