// Thread-local storage that fails gently. In a library that came in by `dlopen`, glibc allocates a
// thread's `thread_local` variables at their first use, and ends the process if it cannot.

#ifndef OPWELD_RUNTIME_THREADLOCALS_H
#define OPWELD_RUNTIME_THREADLOCALS_H

#include <cstdlib>
#include <exception>
#include <pthread.h>

namespace opweld {

/// A pointer for each thread, null at first. It is meant to be a global, and lasts for ever.
class ThreadKey {
public:
  /// `atThreadExit` receives the pointer, unless that is null.
  explicit ThreadKey(void (*atThreadExit)(void *) = nullptr) noexcept
      : exists(pthread_key_create(&key, atThreadExit) == 0) {}

  void *get() const { return exists ? pthread_getspecific(key) : nullptr; }
  /// False if memory or keys have run out.
  bool set(const void *pointer) const { return exists && pthread_setspecific(key, pointer) == 0; }

private:
  pthread_key_t key{};
  bool exists;
};

/// To be asked right before a step of glibc's that does not survive a failed allocation.
inline bool heapHasRoom() {
  constexpr size_t kAmpleBytes = 16 << 10;
  void *volatile room = std::malloc(kAmpleBytes);
  bool hasRoom = room != nullptr;
  std::free(room);
  return hasRoom;
}

inline const ThreadKey claimedThreadLocals;

/// Has the calling thread's variables allocated: this library's, and those that throwing needs.
/// False if there is no memory for them, and the thread must then use neither.
inline bool claimThreadLocals() {
  static constinit thread_local volatile int touched = 0;
  if (claimedThreadLocals.get())
    return true;
  if (!heapHasRoom())
    return false;
  touched = touched + std::uncaught_exceptions();
  claimedThreadLocals.set(&claimedThreadLocals);
  return true;
}

} // namespace opweld

#endif // OPWELD_RUNTIME_THREADLOCALS_H
