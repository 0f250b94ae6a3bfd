// State that each thread keeps between calls.

#ifndef OPWELD_RUNTIME_PERTHREAD_H
#define OPWELD_RUNTIME_PERTHREAD_H

#include <memory>
#include <new>
#include <pthread.h>

namespace opweld {

/// A `thread_local T` whose first use may throw `std::bad_alloc`. For a plain one, glibc ends the
/// process if it lacks the memory to register the destructor.
template <typename T>
class PerThread {
public:
  static T &get() { return kept ? *kept : create(); }

private:
  [[gnu::noinline]] static T &create() {
    static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
    static constinit pthread_key_t key{};
    static constinit bool hasKey = false;
    pthread_once(&once, [] { hasKey = pthread_key_create(&key, destroy) == 0; });
    auto fresh = std::make_unique<T>();
    if (!hasKey || pthread_setspecific(key, fresh.get()) != 0)
      throw std::bad_alloc();
    kept = fresh.release();
    return *kept;
  }
  static void destroy(void *owned) {
    kept = nullptr;
    delete static_cast<T *>(owned);
  }

  static inline constinit thread_local T *kept = nullptr;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_PERTHREAD_H
