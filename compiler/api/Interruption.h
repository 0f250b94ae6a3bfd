// The caller's wish to end a compilation early.

#ifndef OPWELD_COMPILER_API_INTERRUPTION_H
#define OPWELD_COMPILER_API_INTERRUPTION_H

#include <atomic>
#include <chrono>
#include <pthread.h>

namespace opweld::api {

/// Belongs to the thread that makes it, which alone asks the caller. Python, for one, handles
/// signals only on its main thread.
class Interruption {
public:
  struct Callback {
    int (*function)(void *context) = nullptr;
    void *context = nullptr;
  };
  static constexpr std::chrono::milliseconds kInterval{100};

  explicit Interruption(Callback callback) : callback(callback) {}

  bool isRequested() const { return requested; }

  /// As `isRequested`, but asks the caller first if that is due.
  bool poll() {
    if (callback.function && !requested && pthread_equal(owner, pthread_self()) &&
        Clock::now() >= due) {
      requested = callback.function(callback.context) != 0;
      due = Clock::now() + kInterval;
    }
    return requested;
  }

private:
  using Clock = std::chrono::steady_clock;

  Callback callback;
  pthread_t owner = pthread_self();
  Clock::time_point due = Clock::now() + kInterval;
  std::atomic<bool> requested = false;
};

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_INTERRUPTION_H
