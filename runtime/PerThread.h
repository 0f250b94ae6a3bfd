// State that each thread keeps between calls.

#ifndef OPWELD_RUNTIME_PERTHREAD_H
#define OPWELD_RUNTIME_PERTHREAD_H

#include "runtime/ThreadLocals.h"

#include <memory>
#include <new>

namespace opweld {

/// A `thread_local T` whose first use may throw `std::bad_alloc`. For a plain one, glibc ends the
/// process if it lacks the memory to register the destructor.
template <typename T>
class PerThread {
public:
  static T &get() { return kept ? *kept : create(); }

private:
  [[gnu::noinline]] static T &create() {
    auto fresh = std::make_unique<T>();
    if (!key.set(fresh.get()))
      throw std::bad_alloc();
    kept = fresh.release();
    return *kept;
  }
  static void destroy(void *owned) {
    kept = nullptr;
    delete static_cast<T *>(owned);
  }

  static inline const ThreadKey key{destroy};
  static inline constinit thread_local T *kept = nullptr;
};

/// Takes the thread's `T` away for its own lifetime. A caller's `parallelFor` may start another
/// launch on this thread while it waits, and that one then gets a `T` of its own.
template <typename T>
class Borrowed {
public:
  Borrowed() : taken(spare ? std::move(spare) : std::make_unique<T>()) {}
  ~Borrowed() { spare = std::move(taken); }
  T *operator->() const { return taken.get(); }

private:
  std::unique_ptr<T> &spare = PerThread<std::unique_ptr<T>>::get();
  std::unique_ptr<T> taken;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_PERTHREAD_H
