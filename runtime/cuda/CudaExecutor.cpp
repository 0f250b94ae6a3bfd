#include "runtime/cuda/CudaExecutor.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace opweld::cuda {
namespace {

using launcher::BoundCall;
using launcher::BoundLaunch;
using launcher::Frame;

/// PTX runs on later devices too, unless a suffix ties it to one chip (a) or family (f).
bool runsOn(std::string_view arch, int capability) {
  if (!arch.starts_with("sm_"))
    return false;
  int needed = INT_MAX;
  std::string_view suffix(std::from_chars(arch.begin() + 3, arch.end(), needed).ptr, arch.end());
  if (suffix == "a")
    return capability == needed;
  return capability >= needed && (suffix.empty() || capability / 10 == needed / 10);
}

class CudaExecutor final : public Executor {
public:
  CudaExecutor(const Signature &signature, const Program &program, const Device &device)
      : signature(signature), program(program), device(device), api(device.driver()) {}

  ~CudaExecutor() override {
    if (loaded)
      (void)device.within([&] { return api.check("cuModuleUnload", api.moduleUnload(loaded)); });
  }

  Status load() {
    if (Status status = device.within([&] { return loadCode(); }); !status)
      return status;
    Result<DeviceBuffer> buffer = device.allocate(std::ssize(program.constants));
    if (!buffer)
      return buffer.error();
    constants = std::move(*buffer);
    return device.upload(constants.get(), program.constants.data(), std::ssize(program.constants));
  }

  Status run(const Binding &binding, const Frame &frame,
             const LaunchOptions &options) const override {
    void *workspace = frame.regions[binding.plan->workspaceRegion()].begin;
    if (Status status = checkLimits(binding, workspace); !status)
      return status;
    resolveAddresses(binding, workspace, constants.get(), frame);
    Context current = nullptr;
    if (Status status = api.check("cuCtxGetCurrent", api.ctxGetCurrent(&current)); !status)
      return status;
    auto launch = [&] {
      Status status = checkDevices(*binding.plan, frame);
      if (status)
        status = checkCapture(binding, options);
      return status ? launchAll(binding, frame, options) : status;
    };
    if (!current)
      return device.within(launch);
    if (current != device.context())
      return Error{"the module was loaded in another CUDA context; load it once for each context"};
    return launch();
  }

  int gpu() const override { return program.target == TargetKind::Cuda ? device.number() : -1; }

private:
  Status loadCode() {
    std::string ptx(program.code.begin(), program.code.end());
    const void *image = ptx.c_str();
    if (program.target == TargetKind::CudaSim)
      image = &program;
    std::array<char, 8192> log{};
    std::array options{kJitErrorLog, kJitErrorLogBytes};
    // An option that is a number takes the place of a pointer.
    std::array<void *, 2> values{log.data(), pointerTo(log.size() - 1)};
    CodeModule made = nullptr;
    Code code = api.moduleLoadDataEx(&made, image, options.size(), options.data(), values.data());
    if (code != Code::Success)
      return Error{api.failure("cuModuleLoadDataEx", code).message + (log[0] ? "\n" : "") +
                   log.data()};
    loaded = made;
    // Under lazy loading this also loads each kernel, which its first launch would otherwise do.
    for (const Function &function : program.functions) {
      code = api.moduleGetFunction(&kernels.emplace_back(), loaded, function.name.c_str());
      if (code != Code::Success)
        return errorIn(function, api.failure("cuModuleGetFunction", code));
    }
    spareShared.resize(kernels.size());
    for (const Launch &launch : program.launches)
      for (const Call &call : launch.calls)
        if (asConstant(call.scratchBytes) != 0 && spareShared[call.function] == 0)
          if (Status status = claimSharedMemory(call.function); !status)
            return errorIn(program.functions[call.function], status.error());
    return Success{};
  }

  /// A kernel has to opt in to more than 48 KiB. That reserves nothing: a launch takes what it
  /// asks.
  Status claimSharedMemory(uint32_t function) {
    int limit = 0;
    int taken = 0;
    Status status =
        api.check("cuDeviceGetAttribute",
                  api.deviceGetAttribute(&limit, kMaxSharedBytesOptIn, device.number()));
    if (status)
      status = api.check("cuFuncGetAttribute",
                         api.funcGetAttribute(&taken, kKernelSharedBytes, kernels[function]));
    if (!status)
      return status;
    spareShared[function] = std::max(limit - taken, 0) / kSharedGranule * kSharedGranule;
    return api.check("cuFuncSetAttribute",
                     api.funcSetAttribute(kernels[function], kKernelMaxDynamicSharedBytes,
                                          spareShared[function]));
  }

  static Error errorIn(const Function &function, const Error &error) {
    return {"kernel " + function.name + ": " + error.message, error.kind};
  }

  /// Comes before the first kernel, so that a refused run changes nothing.
  Status checkLimits(const Binding &binding, const void *workspace) const {
    if (binding.workspaceBytes != 0 && !workspace)
      return Error{"a launch on a GPU allocates nothing, so it needs a workspace of " +
                   std::to_string(binding.workspaceBytes) + " bytes on the device"};
    for (const BoundLaunch &launch : binding.launches)
      for (const BoundCall &bound : launch.calls)
        if (bound.tasks > kMaxBlocks)
          return errorIn(program.functions[bound.call->function],
                         {"found " + std::to_string(bound.tasks) +
                          " blocks, but a grid has at most " + std::to_string(kMaxBlocks)});
    return Success{};
  }

  /// A kernel that reaches for another GPU's memory would fault, and that ends the whole context.
  Status checkDevices(const launcher::Plan &plan, const Frame &frame) const {
    for (size_t i = 0; i <= plan.workspaceRegion(); ++i)
      if (auto [begin, bytes, isWritten] = frame.regions[i];
          bytes != 0 && device.holderOf(begin) != device.number())
        return Error{describeRegion(signature, i) + " is on GPU " +
                     std::to_string(device.holderOf(begin)) +
                     ", but the module was loaded on GPU " + std::to_string(device.number())};
    return Success{};
  }

  /// Waiting for a stream that is being captured would spoil the capture, and a replay has no one
  /// to report a failed check to. So the caller has to give the checks up.
  Status checkCapture(const Binding &binding, const LaunchOptions &options) const {
    auto hasChecks = [](const BoundLaunch &launch) { return launch.checks.size != 0; };
    if (options.skipsChecks || std::ranges::none_of(binding.launches, hasChecks))
      return Success{};
    int state = kNotCapturing;
    Status status = api.check("cuStreamIsCapturing",
                              api.streamIsCapturing(static_cast<Stream>(options.stream), &state));
    if (state == kNotCapturing || !status)
      return status;
    return Error{"the stream is capturing a CUDA graph, which cannot hold the module's checks on "
                 "the data; set skip_gpu_checks to leave them out"};
  }

  Status launchAll(const Binding &binding, const Frame &frame, const LaunchOptions &options) const {
    auto *stream = static_cast<Stream>(options.stream);
    std::array<uint64_t, kMaxGpuArguments> words{};
    void *parameter = words.data();
    for (const BoundLaunch &launch : binding.launches) {
      for (const BoundCall &bound : launch.calls) {
        const launcher::Call &call = *bound.call;
        std::span addresses(frame.addresses + bound.firstBuffer, call.buffers.size);
        std::copy_n(bound.parameters, call.parameters.size,
                    std::ranges::transform(addresses, words.begin(), addressOf).out);
        if (api.declareBuffers)
          api.declareBuffers(extentsOf(bound, binding, frame));
        const Function &function = program.functions[call.function];
        int64_t sharedBytes =
            std::min<int64_t>(binding.sizes[call.scratchBytes], spareShared[call.function]);
        Code code = api.launchKernel(kernels[call.function], bound.tasks, 1, 1, function.threads, 1,
                                     1, sharedBytes, stream, &parameter, nullptr);
        if (code != Code::Success)
          return errorIn(function, api.failure("cuLaunchKernel", code));
      }
      if (!options.skipsChecks && launch.checks.size != 0)
        if (Status status = waitForChecks(binding, launch, frame, stream); !status)
          return status;
    }
    return Success{};
  }

  Status waitForChecks(const Binding &binding, const BoundLaunch &launch, const Frame &frame,
                       Stream stream) const {
    Status status = device.synchronize(stream);
    for (size_t i = 0; i < launch.checks.size && status; ++i) {
      uint8_t hasFailed = 0;
      status = device.download(&hasFailed, frame.addresses[launch.firstCheck + i], 1);
      if (hasFailed != 0)
        return Error{describeFailure(signature, binding,
                                     {launcher::Failure::FailedCheck, launch.checks[i].number})};
    }
    return status;
  }

  /// A module does not say where an intermediate or a constant ends, so each reaches to the end of
  /// its region.
  static std::vector<Extent> extentsOf(const BoundCall &bound, const Binding &binding,
                                       const Frame &frame) {
    std::vector<Extent> extents(bound.call->buffers.size);
    for (size_t i = 0; i < extents.size(); ++i) {
      auto [region, offset] = binding.buffers[bound.firstBuffer + i];
      auto [begin, bytes, isWritten] = frame.regions[region];
      extents[i] = {addressOf(begin + offset), static_cast<uint64_t>(bytes - offset), isWritten};
    }
    return extents;
  }

  const Signature &signature;
  const Program &program;
  Device device;
  const Driver &api;
  CodeModule loaded = nullptr;
  std::vector<Kernel> kernels;
  /// The most dynamic shared memory that each can have on this device.
  std::vector<int> spareShared;
  DeviceBuffer constants;
};

} // namespace

Result<std::unique_ptr<Executor>> makeCudaExecutor(const Signature &signature,
                                                   const Program &program, const Device &device) {
  Result<int> capability = device.computeCapability();
  if (capability && !runsOn(program.arch, *capability))
    return Error{"does not run on this device, which is sm_" + std::to_string(*capability)};
  auto executor = std::make_unique<CudaExecutor>(signature, program, device);
  if (Status status = capability ? executor->load() : capability.error(); !status)
    return Error{"could not be loaded: " + status.error().message};
  return std::unique_ptr<Executor>(std::move(executor));
}

} // namespace opweld::cuda
