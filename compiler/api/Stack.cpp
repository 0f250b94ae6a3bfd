#include "compiler/api/Stack.h"

#include "compiler/api/Abandon.h"
#include "runtime/ThreadLocals.h"
#include "runtime/cpu/Signals.h"

#include <algorithm>
#include <alloca.h>
#include <cerrno>
#include <cstdint>
#include <exception>
#include <new>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

namespace opweld::api {
namespace {

/// The base covers all recursion that a limit bounds, such as that along a kernel's longest chain.
/// MLIR also recurses through nested locations, which only the text's length bounds.
constexpr size_t kBaseBytes = size_t{2} << 20;
constexpr size_t kBytesPerTextByte = 64;
constexpr size_t kUsualBytes = size_t{8} << 20;
constexpr size_t kMaxBytes = size_t{256} << 20;
constexpr size_t kFrameBytes = 4096;

/// 0 if unknown, as on a fiber.
size_t stackLeft() {
  // Asking is slow for the main thread, whose stack has to be found in /proc.
  static constinit thread_local void *bottom = nullptr;
  static constinit thread_local size_t size = 0;
  // glibc 2.36 crashes if it has no memory for the answer.
  if (size == 0 && !heapHasRoom())
    throw std::bad_alloc();
  if (pthread_attr_t attributes;
      size == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
  }
  size_t left =
      reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - reinterpret_cast<uintptr_t>(bottom);
  return left < size ? left : 0;
}

/// The main thread's stack grows as it is used, which is a crash once the heap has taken all that
/// a cap on address space allows.
[[gnu::noinline]] bool claimStack(size_t bytes) {
  if (rlimit cap{}; getrlimit(RLIMIT_AS, &cap) != 0 || cap.rlim_cur == RLIM_INFINITY)
    return true;
  void *room = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED)
    return false;
  munmap(room, bytes);
  *static_cast<volatile char *>(alloca(bytes - kFrameBytes)) = 0;
  return true;
}

struct Task {
  const std::function<void()> &work;
  bool hasRun = false;
  std::exception_ptr thrown;
};

void *runTask(void *given) {
  Task &task = *static_cast<Task *>(given);
  task.hasRun = claimThreadLocals();
  if (!task.hasRun)
    return nullptr;
  try {
    task.work();
  } catch (...) {
    task.thrown = std::current_exception();
  }
  return nullptr;
}

bool joinsInTime(pthread_t thread) {
  using namespace std::chrono;
  nanoseconds end = (system_clock::now() + Interruption::kInterval).time_since_epoch();
  timespec deadline{duration_cast<seconds>(end).count(), (end % 1s).count()};
  return pthread_timedjoin_np(thread, nullptr, &deadline) != ETIMEDOUT;
}

/// False if no thread can be made.
bool runOnThread(size_t stackBytes, Interruption &interruption, const std::function<void()> &work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  Task task{work};
  pthread_t thread{};
  bool hasStarted = startThreadWithoutSignals(thread, &attributes, runTask, &task);
  pthread_attr_destroy(&attributes);
  if (!hasStarted)
    return false;
  // The task lives in this thread's frames, which a cancellation would unwind.
  int cancels = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancels);
  while (!joinsInTime(thread))
    interruption.poll();
  pthread_setcancelstate(cancels, nullptr);
  if (task.thrown)
    std::rethrow_exception(task.thrown);
  return task.hasRun;
}

} // namespace

void runWithEnoughStack(size_t textBytes, Interruption &interruption,
                        const std::function<void()> &work) {
  size_t needed = std::min(kBaseBytes + textBytes * kBytesPerTextByte, kMaxBytes);
  size_t left = stackLeft();
  if ((left < needed || hasUnfinishedWork()) &&
      runOnThread(std::max(needed, kUsualBytes), interruption, work))
    return;
  if (hasUnfinishedWork())
    throw std::bad_alloc();
  // If no thread can be made, less is worth a try, since the estimate is generous.
  if (left > kFrameBytes && !claimStack(std::min(left, needed)))
    throw std::bad_alloc();
  work();
}

} // namespace opweld::api
