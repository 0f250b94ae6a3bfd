// An exception would not do. MLIR does not check what `malloc` returns, and LLVM's containers are
// left in states that their destructors do not survive.

#include "compiler/api/OutOfMemory.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/ErrorHandling.h"

#include <atomic>
#include <csetjmp>
#include <cstdlib>
#include <mutex>
#include <new>
#include <pthread.h>

// The linker's `--wrap` sends the library's own calls of `malloc`, and LLVM's, through these.
extern "C" void *realMalloc(size_t bytes) __asm__("__real_malloc");
extern "C" void *wrappedMalloc(size_t bytes) __asm__("__wrap_malloc");

namespace opweld::api {
namespace {

constexpr size_t kSpareBytes = 1 << 20;

/// Each thread's `jmp_buf`. The first use of a `thread_local` would itself allocate.
pthread_key_t escapeKey;
std::atomic<bool> hasKey = false;
std::atomic<std::new_handler> earlierHandler = nullptr;
/// Given up when memory is exhausted, so that the caller has room to report it.
std::atomic<void *> spare = nullptr;
/// A small allocation may have failed in the middle of a one-time initialisation, whose lock is
/// then held for ever.
std::atomic<bool> wasExhausted = false;

/// Returns only on a thread that is not inside `runWhileMemoryLasts`.
void abandon() {
  auto *escape = static_cast<std::jmp_buf *>(hasKey ? pthread_getspecific(escapeKey) : nullptr);
  if (!escape)
    return;
  void *room = realMalloc(kSpareBytes);
  if (!room)
    wasExhausted = true;
  std::free(room ? room : spare.exchange(nullptr));
  std::longjmp(*escape, 1);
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
  std::jmp_buf escape;
  if (hasKey && holdSpare() && pthread_setspecific(escapeKey, &escape) == 0) {
    llvm::scope_exit leave([] { pthread_setspecific(escapeKey, nullptr); });
    if (setjmp(escape) == 0) {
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
    opweld::api::abandon();
  return memory;
}
