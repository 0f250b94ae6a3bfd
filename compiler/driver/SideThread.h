// A part of a compilation that runs beside the rest.

#ifndef OPWELD_COMPILER_DRIVER_SIDETHREAD_H
#define OPWELD_COMPILER_DRIVER_SIDETHREAD_H

#include <functional>
#include <memory>

namespace opweld {

/// The thread that starts one may be abandoned at any allocation, so the work must own all that it
/// touches.
class SideThread {
public:
  /// Runs some work, and says whether it had the memory to end.
  using Guard = bool (*)(const std::function<void()> &work);
  /// For all side threads from now on.
  static void setGuard(Guard guard);

  /// If no thread can be made, the work runs at once.
  explicit SideThread(std::function<void()> work);
  SideThread(const SideThread &) = delete;
  SideThread &operator=(const SideThread &) = delete;
  ~SideThread();

  bool hasEnded() const;
  /// Waits, and throws what the work has thrown.
  void join();

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_SIDETHREAD_H
