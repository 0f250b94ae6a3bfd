#include "runtime/cpu/CpuExecutor.h"

#include "runtime/AlignedBuffer.h"
#include "runtime/PerThread.h"
#include "runtime/cpu/CpuCount.h"
#include "runtime/cpu/LoadedCode.h"
#include "runtime/cpu/PooledBuffer.h"
#include "runtime/cpu/ThreadPool.h"

#include <algorithm>
#include <chrono>
#include <optional>

namespace opweld {
namespace {

/// For `runLaunches`. Scratch memory belongs to a thread, so that it stays in that core's cache.
struct ModuleHost {
  int threadsFor(const launcher::BoundLaunch &launch) const {
    return launcher::threadsFor(launch, limit);
  }

  launcher::WorkQueue *queues(int threads) {
    if (!borrowed)
      borrowed.emplace();
    if (hasSeveralLaunches && parallelFor == runOnThreadPool && !awake)
      awake.emplace();
    (*borrowed)->resize(threads);
    caller = pthread_self();
    return (*borrowed)->data();
  }

  bool withScratch(int /*thread*/, auto use) const {
    if (pthread_equal(caller, pthread_self())) {
      use(scratch);
      return true;
    }
    PooledBuffer own(PooledBuffer::Scratch, scratchBytes, owner);
    if (own.data())
      use(own.data());
    return own.data() != nullptr;
  }

  int limit;
  launcher::ParallelFor parallelFor;
  void *pool;
  void *scratch;
  int64_t scratchBytes;
  const void *owner;
  bool hasSeveralLaunches;
  // These are set only when a launch takes several threads.
  pthread_t caller{};
  std::optional<Borrowed<std::vector<launcher::WorkQueue>>> borrowed;
  std::optional<KeepWorkersAwake> awake;
};

/// As `runLaunches`, but each call is a launch of its own, whose time goes to its kernel's entry.
launcher::Failure runTimed(const Binding &binding, const launcher::Kernels &kernels,
                           ModuleHost &host, std::span<double> seconds) {
  using Clock = std::chrono::steady_clock;
  for (const launcher::BoundLaunch &launch : binding.launches) {
    for (launcher::BoundCall call : launch.calls) {
      call.workBefore = 0;
      Clock::time_point start = Clock::now();
      runLaunch({{&call, 1}, call.tasks, call.work}, kernels, host);
      if (call.call->kernel < seconds.size())
        seconds[call.call->kernel] += std::chrono::duration<double>(Clock::now() - start).count();
    }
    if (launcher::Failure failure = kernels.check(launch))
      return failure;
  }
  return {};
}

Error outOfMemory(int64_t bytes, const char *purpose) {
  return {"out of memory for " + std::to_string(bytes) + " bytes of " + purpose,
          Error::Kind::OutOfMemory};
}

class CpuExecutor final : public Executor {
public:
  CpuExecutor(const Signature &signature, LoadedCode code, AlignedBuffer constants)
      : signature(signature), code(std::move(code)), constants(std::move(constants)) {}
  ~CpuExecutor() override { PooledBuffer::freeAllOf(&code); }

  Status run(const Binding &binding, const launcher::Frame &frame,
             const LaunchOptions &options) const override {
    void *given = frame.regions[binding.plan->workspaceRegion()].begin;
    PooledBuffer workspace(PooledBuffer::Workspace, given ? 0 : binding.workspaceBytes, &code);
    if (!workspace.data())
      return outOfMemory(binding.workspaceBytes, "workspace");
    PooledBuffer scratch(PooledBuffer::Scratch, binding.scratchBytes, &code);
    if (!scratch.data())
      return outOfMemory(binding.scratchBytes, "scratch");
    resolveAddresses(binding, given ? given : workspace.data(), constants.data(), frame);
    int threads = options.threads > 0 ? options.threads : defaultThreads;
    ModuleHost host{std::min(threads, launcher::kMaxThreads),
                    options.parallelFor ? options.parallelFor : runOnThreadPool,
                    options.pool,
                    scratch.data(),
                    binding.scratchBytes,
                    &code,
                    binding.launches.size > 1};
    launcher::Kernels kernels{code.data(), frame.addresses};
    if (launcher::Failure failure = options.kernelSeconds.empty()
                                        ? runLaunches(binding, kernels, host)
                                        : runTimed(binding, kernels, host, options.kernelSeconds))
      return Error{describeFailure(signature, binding, failure)};
    return Success{};
  }

private:
  const Signature &signature;
  LoadedCode code;
  AlignedBuffer constants;
  int defaultThreads = availableCpus();
};

} // namespace

Result<std::unique_ptr<Executor>> makeCpuExecutor(const Signature &signature,
                                                  const Program &program) {
  Result<LoadedCode> code = LoadedCode::load(program, signature.name);
  if (!code)
    return code.error();
  AlignedBuffer constants;
  if (!constants.reserve(std::ssize(program.constants)))
    return Error{"has more constants than fit in memory"};
  std::ranges::copy(std::as_bytes(std::span(program.constants)), constants.data());
  return std::unique_ptr<Executor>(
      std::make_unique<CpuExecutor>(signature, std::move(*code), std::move(constants)));
}

} // namespace opweld
