#include "runtime/cpu/ThreadPool.h"

#include "runtime/cpu/CpuCount.h"
#include "runtime/cpu/Signals.h"
#include "runtime/launcher/Cpu.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <linux/futex.h>
#include <new>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utility>

namespace opweld {
namespace {

using launcher::kMaxThreads;
using launcher::ParallelBody;

/// A waiting thread spins, then offers its CPU between looks, and then sleeps. The second span
/// bridges the gaps between a framework's calls; waking from sleep takes tens of microseconds.
constexpr std::chrono::microseconds kSpinTime{20};
constexpr std::chrono::microseconds kYieldTime{300};
/// Between the launches of one call, for as long as a wake-up would be a noticeable part of a wait.
constexpr std::chrono::microseconds kYieldTimeInCall{5000};

/// The number of `KeepWorkersAwake`.
alignas(128) constinit std::atomic<int> callsInProgress = 0;

/// A caller takes a worker from Idle through Reserved to Offered. Either the worker goes on through
/// Running to Done, or the caller takes the offer back. The caller then makes it Idle.
enum class State : uint32_t { Idle, Reserved, Offered, Running, Done };

/// An offer and its state share a cache line, so handing it over moves just that line.
class alignas(128) Worker {
public:
  bool offer(ParallelBody newBody, void *newContext, int newIndex) {
    if (!advance(State::Idle, State::Reserved))
      return false;
    body = newBody;
    context = newContext;
    index = newIndex;
    announce(State::Offered, workerSleeps);
    return true;
  }

  void runIfUnclaimed() {
    if (state == State::Offered && advance(State::Offered, State::Reserved))
      body(context, index);
  }

  /// Follows `runIfUnclaimed`.
  void release() {
    if (state != State::Reserved)
      await(State::Done, callerSleeps);
    state.store(State::Idle, std::memory_order_release);
  }

  /// If the thread cannot be made, every offer is simply taken back.
  void start() {
    if (pthread_t thread{}; startThreadWithoutSignals(thread, nullptr, serve, this))
      pthread_detach(thread);
  }

  /// Links the workers that one caller holds.
  Worker *next = nullptr;

private:
  static void *serve(void *self) {
    pthread_setname_np(pthread_self(), "opweld");
    for (Worker &worker = *static_cast<Worker *>(self);;) {
      worker.await(State::Offered, worker.workerSleeps);
      if (!worker.advance(State::Offered, State::Running))
        continue;
      worker.body(worker.context, worker.index);
      worker.announce(State::Done, worker.callerSleeps);
    }
  }

  bool advance(State from, State to) { return state.compare_exchange_strong(from, to); }

  /// This writes `state` and then reads `sleeps`, and `await` does the reverse. Both are
  /// sequentially consistent, so one of the two sees the other and no wake-up is lost.
  void announce(State reached, std::atomic<uint32_t> &sleeps) {
    state = reached;
    if (sleeps != 0 && sleeps.exchange(0) != 0)
      syscall(SYS_futex, &sleeps, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  /// A worker that wakes too late for one offer polls again, to be in time for the next.
  void await(State wanted, std::atomic<uint32_t> &sleeps) {
    while (!poll(wanted)) {
      sleeps = 1;
      if (state != wanted)
        syscall(SYS_futex, &sleeps, FUTEX_WAIT_PRIVATE, 1, nullptr);
      sleeps = 0;
    }
  }

  bool poll(State wanted) const {
    using Clock = std::chrono::steady_clock;
    if (state == wanted)
      return true;
    Clock::time_point start = Clock::now();
    for (Clock::duration waited{};
         waited < kYieldTime || (waited < kYieldTimeInCall && callsInProgress > 0);
         waited = Clock::now() - start) {
      if (waited > kSpinTime)
        sched_yield();
      for (int i = 0; i < 32; ++i) {
        if (state == wanted)
          return true;
        launcher::pauseBriefly();
      }
    }
    return false;
  }

  std::atomic<State> state = State::Idle;
  std::atomic<uint32_t> workerSleeps = 0;
  std::atomic<uint32_t> callerSleeps = 0;
  int index = 0;
  ParallelBody body = nullptr;
  void *context = nullptr;
};

constinit std::array<std::atomic<Worker *>, kMaxThreads> workers{};
constinit std::atomic<int> cpus = 0;

/// The child of a `fork` has none of the threads, and starts new ones.
void forgetWorkers() {
  for (std::atomic<Worker *> &worker : workers)
    worker = nullptr;
  cpus = 0;
  callsInProgress = 0;
}

[[gnu::constructor]] void prepareForForks() { pthread_atfork(nullptr, nullptr, forgetWorkers); }

/// Null if memory has run out.
Worker *workerAt(int slot) {
  Worker *worker = workers[slot];
  if (worker)
    return worker;
  auto *fresh = new (std::nothrow) Worker;
  if (!fresh || !workers[slot].compare_exchange_strong(worker, fresh)) {
    delete fresh;
    return worker;
  }
  fresh->start();
  return fresh;
}

} // namespace

KeepWorkersAwake::KeepWorkersAwake() { ++callsInProgress; }
KeepWorkersAwake::~KeepWorkersAwake() { --callsInProgress; }

void runOnThreadPool(void * /*pool*/, int count, ParallelBody body, void *context) {
  if (cpus == 0)
    cpus = availableCpus();
  // Callers that each want a few threads spread over the machine, but do not add to its threads.
  int slots = std::min(std::max(count, cpus.load()), kMaxThreads) - 1;
  Worker *held = nullptr;
  int unoffered = 1;
  for (int slot = 0; slot < slots && unoffered < count; ++slot) {
    Worker *worker = workerAt(slot);
    if (worker && worker->offer(body, context, unoffered)) {
      worker->next = std::exchange(held, worker);
      ++unoffered;
    }
  }
  if (count > 0)
    body(context, 0);
  for (; unoffered < count; ++unoffered)
    body(context, unoffered);
  for (Worker *worker = held; worker; worker = worker->next)
    worker->runIfUnclaimed();
  while (held)
    std::exchange(held, held->next)->release();
}

} // namespace opweld
