#include "runtime/cpu/CpuExecutor.h"

#include "runtime/AlignedBuffer.h"
#include "runtime/PerThread.h"
#include "runtime/cpu/CpuCount.h"
#include "runtime/cpu/Features.h"
#include "runtime/cpu/FloatMode.h"
#include "runtime/cpu/LoadedCode.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/cpu/WorkShares.h"

namespace opweld {
namespace {

/// A thread keeps its scratch memory for the next launch, unless a very long row made it this
/// large.
constexpr int64_t kMostKeptScratch = 64 << 20;

/// Uses on one thread may nest, and the outermost then holds the memory.
class ThreadScratch {
public:
  explicit ThreadScratch(int64_t bytes) {
    try {
      state = &PerThread<State>::get();
    } catch (const std::bad_alloc &) {
      return;
    }
    ++state->uses;
    state->isLarge |= bytes > kMostKeptScratch;
    memory = state->buffer.reserve(bytes) ? state->buffer.data() : nullptr;
  }
  ~ThreadScratch() {
    if (state && --state->uses == 0 && state->isLarge)
      *state = {};
  }
  ThreadScratch(const ThreadScratch &) = delete;
  ThreadScratch &operator=(const ThreadScratch &) = delete;

  /// Null if memory has run out.
  void *data() const { return memory; }

private:
  struct State {
    AlignedBuffer buffer;
    int uses = 0;
    bool isLarge = false;
  };

  State *state = nullptr;
  void *memory = nullptr;
};

/// What a run needs besides its arguments, kept by the calling thread for the next one.
struct Frame {
  /// The address of each of `Binding::buffers`.
  std::vector<void *> buffers;
  AlignedBuffer workspace;
  WorkShares shares;
};

/// Takes the thread's frame away for one run, because a caller's `parallelFor` may start another
/// run on this thread while it waits.
class BorrowedFrame {
public:
  BorrowedFrame() : frame(spare() ? std::move(spare()) : std::make_unique<Frame>()) {}
  ~BorrowedFrame() { spare() = std::move(frame); }
  Frame &operator*() const { return *frame; }
  Frame *operator->() const { return frame.get(); }

private:
  static std::unique_ptr<Frame> &spare() { return PerThread<std::unique_ptr<Frame>>::get(); }

  std::unique_ptr<Frame> frame;
};

/// One launch of one run.
class LaunchRunner {
public:
  LaunchRunner(const LoadedCode &code, const Binding &binding, const BoundLaunch &launch,
               Frame &frame)
      : code(code), binding(binding), launch(launch), frame(frame) {}

  /// The calling thread must have its scratch memory already.
  void run(int threadLimit, const LaunchOptions &options) {
    int threads = threadsFor(launch, threadLimit);
    if (threads == 1) {
      runAlone();
      return;
    }
    frame.shares.reset(launch.work, threads);
    ParallelBody body = [](void *self, int i) { static_cast<LaunchRunner *>(self)->runShare(i); };
    if (options.parallelFor)
      options.parallelFor(options.pool, threads, body, this);
    else
      runOnThreadPool(threads, body, this);
    if (someLackedScratch)
      runShare(0);
  }

private:
  void runTasks(const BoundCall &call, int64_t begin, int64_t end, void *scratch) const {
    code.kernel(call.function)(frame.buffers.data() + call.firstBuffer,
                               binding.parameters.data() + call.firstParameter, begin, end,
                               scratch);
  }

  void runAlone() const {
    DefaultFloatMode mode;
    ThreadScratch scratch(binding.scratchBytes);
    for (const BoundCall &call : launch.calls)
      runTasks(call, 0, call.tasks, scratch.data());
  }

  void runShare(int thread) {
    ThreadScratch scratch(binding.scratchBytes);
    if (!scratch.data()) {
      someLackedScratch = true;
      return;
    }
    DefaultFloatMode mode;
    while (std::optional<WorkRange> range = frame.shares.take(thread))
      forEachCallIn(launch, *range, [&](const BoundCall &call, int64_t begin, int64_t end) {
        runTasks(call, begin, end, scratch.data());
      });
  }

  const LoadedCode &code;
  const Binding &binding;
  const BoundLaunch &launch;
  Frame &frame;
  std::atomic<bool> someLackedScratch = false;
};

Error outOfMemory(int64_t bytes, const char *purpose) {
  return {"out of memory for " + std::to_string(bytes) + " bytes of " + purpose,
          Error::Kind::OutOfMemory};
}

class CpuExecutor final : public Executor {
public:
  CpuExecutor(LoadedCode code, AlignedBuffer constants)
      : code(std::move(code)), constants(std::move(constants)) {}

  Status run(const Binding &binding, const Arguments &arguments,
             const LaunchOptions &options) const override {
    BorrowedFrame frame;
    std::byte *workspace = arguments.workspace.data();
    if (!workspace) {
      if (!frame->workspace.reserve(binding.workspaceBytes))
        return outOfMemory(binding.workspaceBytes, "workspace");
      workspace = frame->workspace.data();
    }
    ThreadScratch scratch(binding.scratchBytes);
    if (!scratch.data())
      return outOfMemory(binding.scratchBytes, "scratch");
    frame->buffers.resize(binding.buffers.size());
    for (size_t i = 0; i < binding.buffers.size(); ++i)
      frame->buffers[i] = addressOf(binding.buffers[i], arguments, workspace);
    int threads = std::min(options.threads > 0 ? options.threads : defaultThreads, kMaxThreads);
    for (const BoundLaunch &launch : binding.launches)
      LaunchRunner(code, binding, launch, *frame).run(threads, options);
    return Success{};
  }

private:
  void *addressOf(BoundBuffer buffer, const Arguments &arguments, std::byte *workspace) const {
    switch (buffer.kind) {
    case BufferRef::Kind::Input:
      return arguments.inputs[buffer.position];
    case BufferRef::Kind::Output:
      return arguments.outputs[buffer.position];
    case BufferRef::Kind::Workspace:
      return workspace + buffer.position;
    default:
      return constants.data() + buffer.position;
    }
  }

  LoadedCode code;
  AlignedBuffer constants;
  int defaultThreads = availableCpus();
};

} // namespace

Result<std::unique_ptr<Executor>> makeCpuExecutor(const Signature &signature,
                                                  const Program &program) {
  std::string missing;
  for (const std::string &feature : program.features)
    if (!hostHasCpuFeature(feature))
      missing += (missing.empty() ? "" : ", ") + feature;
  if (!missing.empty())
    return Error{"needs " + missing + ", which the CPU lacks"};
  Result<LoadedCode> code = LoadedCode::load(program, signature.name);
  if (!code)
    return code.error();
  AlignedBuffer constants;
  if (!constants.reserve(std::ssize(program.constants)))
    return Error{"has more constants than fit in memory"};
  std::ranges::copy(std::as_bytes(std::span(program.constants)), constants.data());
  return std::unique_ptr<Executor>(
      std::make_unique<CpuExecutor>(std::move(*code), std::move(constants)));
}

} // namespace opweld
