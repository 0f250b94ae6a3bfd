#include "compiler/api/Stack.h"

#include <algorithm>
#include <alloca.h>
#include <cstdint>
#include <future>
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
constexpr size_t kMostBytes = size_t{256} << 20;
constexpr size_t kFrameBytes = 4096;

/// 0 if unknown, as on a fiber.
size_t stackLeft() {
  // Asking is slow for the main thread, whose stack has to be found in /proc.
  static constinit thread_local void *bottom = nullptr;
  static constinit thread_local size_t size = 0;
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

using Task = std::packaged_task<void()>;

bool runOnThread(Task &task, size_t stackBytes) {
  auto start = [](void *given) -> void * {
    (*static_cast<Task *>(given))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  pthread_t thread{};
  bool started = pthread_create(&thread, &attributes, start, &task) == 0;
  pthread_attr_destroy(&attributes);
  if (started) {
    // The task lives in this thread's frames, which a cancellation would unwind.
    int cancels = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancels);
    pthread_join(thread, nullptr);
    pthread_setcancelstate(cancels, nullptr);
  }
  return started;
}

} // namespace

void runWithEnoughStack(size_t textBytes, const std::function<void()> &work) {
  size_t needed = std::min(kBaseBytes + textBytes * kBytesPerTextByte, kMostBytes);
  size_t left = stackLeft();
  if (left < needed)
    if (Task task(work); runOnThread(task, std::max(needed, kUsualBytes)))
      return task.get_future().get();
  // If no thread can be made, less is worth a try, since the estimate is generous.
  if (left > kFrameBytes && !claimStack(std::min(left, needed)))
    throw std::bad_alloc();
  work();
}

} // namespace opweld::api
