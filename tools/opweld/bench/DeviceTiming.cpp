#include "tools/opweld/bench/DeviceTiming.h"

#include "tools/opweld/bench/InterleavedTiming.h"

#include <algorithm>

namespace opweld::cli {
namespace {

constexpr double kRaceSeconds = 0.5;
constexpr int kMinRounds = 3;
constexpr int kMaxRounds = 9;
/// Long enough to hide the events' resolution of about 0.5 µs, and the first launch's latency.
constexpr double kBurstSeconds = 0.005;
constexpr double kMaxBurstCalls = 500;

using Work = std::function<Status()>;

/// Adds the seconds for one call to `samples`.
Status timeBurst(const Device &device, const Work &work, int calls, std::vector<double> &samples) {
  Result<double> seconds = device.time([&] {
    Status status = Success{};
    for (int call = 0; call < calls && status; ++call)
      status = work();
    return status;
  });
  if (!seconds)
    return seconds.error();
  samples.push_back(*seconds / calls);
  return Success{};
}

/// Round 0 is one call of each, which warms it up. Each round sizes the bursts of the next.
Status takeTurns(const Device &device, std::span<const Work> contestants,
                 std::span<std::vector<double>> samples) {
  Status status = Success{};
  Stopwatch total;
  for (int round = 0;
       round <= kMaxRounds && (round <= kMinRounds || total.seconds() < kRaceSeconds); ++round)
    for (size_t i = 0; i < contestants.size() && status; ++i) {
      double calls = round == 0 ? 1 : kBurstSeconds / samples[i].back();
      if (round == 1)
        samples[i].clear();
      status = timeBurst(device, contestants[i],
                         static_cast<int>(std::clamp(calls, 1.0, kMaxBurstCalls)), samples[i]);
    }
  return status;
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

Result<std::vector<double>> raceOnDevice(const Device &device,
                                         std::span<const Binding *const> bindings,
                                         const DeviceTensors &tensors, int64_t copyBytes) {
  std::vector<Device::Buffer> memory;
  std::vector<Work> contestants;
  for (size_t i = 0; i <= bindings.size(); ++i) {
    Result<Work> work = i < bindings.size()
                            ? prepareLaunch(device, *bindings[i], tensors, memory)
                            : prepareCopy(device, std::max<int64_t>(copyBytes, 1), memory);
    if (!work)
      return work.error();
    contestants.push_back(std::move(*work));
  }
  std::vector<std::vector<double>> samples(contestants.size());
  if (Status status = takeTurns(device, contestants, samples); !status)
    return status.error();
  std::vector<double> medians(samples.size());
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

} // namespace opweld::cli
