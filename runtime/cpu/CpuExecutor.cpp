#include "runtime/cpu/CpuExecutor.h"

#include "runtime/AlignedBuffer.h"
#include "runtime/PerThread.h"
#include "runtime/cpu/CpuCount.h"
#include "runtime/cpu/Features.h"
#include "runtime/cpu/FloatMode.h"
#include "runtime/cpu/KeptMemory.h"
#include "runtime/cpu/LoadedCode.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/cpu/WorkShares.h"

namespace opweld {
namespace {

/// What a run needs besides its arguments, kept by the calling thread for the next one.
struct Frame {
  /// The address of each of `Binding::buffers`.
  std::vector<void *> buffers;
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
               Frame &frame, void *callersScratch)
      : code(code), binding(binding), launch(launch), frame(frame), callersScratch(callersScratch) {
  }

  void run(int threadLimit, const LaunchOptions &options) {
    int threads = threadsFor(launch, threadLimit);
    if (threads == 1) {
      runAlone();
      return;
    }
    frame.shares.reset(launch.work, threads);
    caller = pthread_self();
    ParallelBody body = [](void *self, int i) { static_cast<LaunchRunner *>(self)->runShare(i); };
    if (options.parallelFor)
      options.parallelFor(options.pool, threads, body, this);
    else
      runOnThreadPool(threads, body, this);
    if (someLackedScratch)
      runShare(0, callersScratch);
  }

private:
  void runTasks(const BoundCall &call, int64_t begin, int64_t end, void *scratch) const {
    code.kernel(call.function)(frame.buffers.data() + call.firstBuffer,
                               binding.parameters.data() + call.firstParameter, begin, end,
                               scratch);
  }

  void runAlone() const {
    DefaultFloatMode mode;
    for (const BoundCall &call : launch.calls)
      runTasks(call, 0, call.tasks, callersScratch);
  }

  void runShare(int thread) {
    if (pthread_equal(caller, pthread_self()))
      runShare(thread, callersScratch);
    else if (KeptMemory scratch(KeptMemory::Scratch, binding.scratchBytes, &code); scratch.data())
      runShare(thread, scratch.data());
    else
      someLackedScratch = true;
  }

  void runShare(int thread, void *scratch) {
    DefaultFloatMode mode;
    while (std::optional<WorkRange> range = frame.shares.take(thread))
      forEachCallIn(launch, *range, [&](const BoundCall &call, int64_t begin, int64_t end) {
        runTasks(call, begin, end, scratch);
      });
  }

  const LoadedCode &code;
  const Binding &binding;
  const BoundLaunch &launch;
  Frame &frame;
  void *callersScratch;
  pthread_t caller{};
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
  ~CpuExecutor() override { KeptMemory::freeAllOf(&code); }

  Status run(const Binding &binding, const Arguments &arguments,
             const LaunchOptions &options) const override {
    BorrowedFrame frame;
    std::byte *given = arguments.workspace.data();
    KeptMemory kept(KeptMemory::Workspace, given ? 0 : binding.workspaceBytes, &code);
    if (!kept.data())
      return outOfMemory(binding.workspaceBytes, "workspace");
    std::byte *workspace = given ? given : kept.data();
    KeptMemory scratch(KeptMemory::Scratch, binding.scratchBytes, &code);
    if (!scratch.data())
      return outOfMemory(binding.scratchBytes, "scratch");
    frame->buffers.resize(binding.buffers.size());
    for (size_t i = 0; i < binding.buffers.size(); ++i)
      frame->buffers[i] = addressOf(binding.buffers[i], arguments, workspace);
    int threads = std::min(options.threads > 0 ? options.threads : defaultThreads, kMaxThreads);
    for (const BoundLaunch &launch : binding.launches)
      LaunchRunner(code, binding, launch, *frame, scratch.data()).run(threads, options);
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
