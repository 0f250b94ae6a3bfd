#include "tools/opweld/bench/DeviceTiming.h"

#include "tools/opweld/bench/InterleavedTiming.h"

#include <algorithm>

namespace opweld::cli {
namespace {

constexpr double kTotalSeconds = 0.5;
/// Long enough to hide the events' resolution of about 0.5 µs, and the first launch's latency.
constexpr double kBurstSeconds = 0.005;
constexpr double kMaxBurstCalls = 500;

using Work = std::function<Status()>;

/// The seconds for one of `calls` calls in a row.
Result<double> timeBurst(const Device &device, const Work &work, int calls) {
  Result<double> seconds = device.time([&] {
    Status status = Success{};
    for (int call = 0; call < calls && status; ++call)
      status = work();
    return status;
  });
  return seconds ? Result<double>(*seconds / calls) : seconds;
}

/// A single call warms each up and sizes its first burst, and each burst sizes the next.
Result<std::vector<double>> timeBursts(const Device &device, std::span<const Work> workloads) {
  Result<double> seconds = 0.0;
  auto turn = [&](size_t i, std::vector<double> &samples) {
    if (seconds)
      seconds = samples.empty() ? timeBurst(device, workloads[i], 1) : samples.back();
    if (seconds)
      seconds =
          timeBurst(device, workloads[i],
                    static_cast<int>(std::clamp(kBurstSeconds / *seconds, 1.0, kMaxBurstCalls)));
    samples.push_back(seconds ? *seconds : 0);
  };
  std::vector<double> medians = interleave(workloads.size(), kTotalSeconds, turn);
  if (!seconds)
    return seconds.error();
  return medians;
}

Result<Work> prepareLaunch(const Device &device, const Binding &binding,
                           const DeviceTensors &tensors, std::vector<Device::Buffer> &memory) {
  Result<Device::Buffer> workspace = device.allocate(binding.workspaceBytes());
  if (!workspace)
    return workspace.error();
  LaunchOptions options{.workspace = memory.emplace_back(std::move(*workspace)).get(),
                        .workspaceBytes = binding.workspaceBytes()};
  return Work([&binding, &tensors, options] {
    return binding.launch(tensors.inputs, tensors.outputs, options);
  });
}

Result<Work> prepareCopy(const Device &device, int64_t bytes, std::vector<Device::Buffer> &memory) {
  Result<Device::Buffer> from = device.allocate(bytes);
  Result<Device::Buffer> to = device.allocate(bytes);
  if (!from || !to)
    return from ? to.error() : from.error();
  void *source = memory.emplace_back(std::move(*from)).get();
  void *target = memory.emplace_back(std::move(*to)).get();
  return Work([&device, source, target, bytes] { return device.copy(target, source, bytes); });
}

} // namespace

Result<std::vector<double>> timeOnDevice(const Device &device,
                                         std::span<const Binding *const> bindings,
                                         const DeviceTensors &tensors, int64_t copyBytes) {
  std::vector<Device::Buffer> memory;
  std::vector<Work> workloads;
  for (size_t i = 0; i <= bindings.size(); ++i) {
    Result<Work> work = i < bindings.size()
                            ? prepareLaunch(device, *bindings[i], tensors, memory)
                            : prepareCopy(device, std::max<int64_t>(copyBytes, 1), memory);
    if (!work)
      return work.error();
    workloads.push_back(std::move(*work));
  }
  return timeBursts(device, workloads);
}

} // namespace opweld::cli
