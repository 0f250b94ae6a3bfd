#include "compiler/driver/SideThread.h"

#include "runtime/ThreadLocals.h"
#include "runtime/cpu/Signals.h"

#include <atomic>
#include <new>
#include <optional>

namespace opweld {
namespace {

constexpr size_t kStackBytes = size_t{8} << 20;

constinit std::atomic<SideThread::Guard> currentGuard = nullptr;

} // namespace

struct SideThread::State {
  static void *run(void *self) {
    State &state = *static_cast<State *>(self);
    if (claimThreadLocals()) {
      try {
        Guard guard = currentGuard;
        state.hadMemory = guard ? guard(state.work) : (state.work(), true);
      } catch (...) {
        state.thrown = std::current_exception();
      }
    }
    state.hasEnded = true;
    return nullptr;
  }

  /// A cancellation would unwind the frames that own this.
  void wait() {
    if (!thread)
      return;
    int cancels = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancels);
    pthread_join(*thread, nullptr);
    pthread_setcancelstate(cancels, nullptr);
    thread.reset();
  }

  std::function<void()> work;
  std::optional<pthread_t> thread;
  std::atomic<bool> hasEnded = false;
  bool hadMemory = false;
  std::exception_ptr thrown;
};

void SideThread::setGuard(Guard guard) { currentGuard = guard; }

SideThread::SideThread(std::function<void()> work) : state(std::make_unique<State>()) {
  state->work = std::move(work);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  if (pthread_t thread{}; startThreadWithoutSignals(thread, &attributes, State::run, state.get()))
    state->thread = thread;
  pthread_attr_destroy(&attributes);
  if (state->thread)
    return;
  state->work();
  state->hadMemory = true;
  state->hasEnded = true;
}

SideThread::~SideThread() { state->wait(); }

bool SideThread::hasEnded() const { return state->hasEnded; }

void SideThread::join() {
  state->wait();
  if (state->hadMemory)
    return;
  if (state->thrown)
    std::rethrow_exception(state->thrown);
  throw std::bad_alloc();
}

} // namespace opweld
