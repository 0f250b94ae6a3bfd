#include "tools/opweld/bench/DeviceRace.h"

#include "tools/opweld/bench/Race.h"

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

/// For the default stream of the current context.
class EventTimer {
public:
  explicit EventTimer(const cuda::Driver &api) : api(api) {}
  EventTimer(const EventTimer &) = delete;
  EventTimer &operator=(const EventTimer &) = delete;
  ~EventTimer() {
    for (cuda::Event event : {start, end})
      if (event)
        api.eventDestroy(event);
  }

  Status create() {
    Status status = api.check("cuEventCreate", api.eventCreate(&start, 0));
    return status ? api.check("cuEventCreate", api.eventCreate(&end, 0)) : status;
  }

  /// Adds the seconds for one call to `samples`.
  Status time(const Work &work, int calls, std::vector<double> &samples) const {
    Status status = api.check("cuEventRecord", api.eventRecord(start, nullptr));
    for (int call = 0; call < calls && status; ++call)
      status = work();
    if (status)
      status = api.check("cuEventRecord", api.eventRecord(end, nullptr));
    if (status)
      status = api.check("cuEventSynchronize", api.eventSynchronize(end));
    float milliseconds = 0;
    if (status)
      status = api.check("cuEventElapsedTime", api.eventElapsedTime(&milliseconds, start, end));
    samples.push_back(milliseconds / 1e3 / calls);
    return status;
  }

private:
  const cuda::Driver &api;
  cuda::Event start = nullptr;
  cuda::Event end = nullptr;
};

/// Round 0 is one call of each, which warms it up. Each round sizes the bursts of the next.
Status takeTurns(const cuda::Driver &api, std::span<const Work> contestants,
                 std::span<std::vector<double>> samples) {
  EventTimer timer(api);
  Status status = timer.create();
  Stopwatch total;
  for (int round = 0;
       round <= kMaxRounds && (round <= kMinRounds || total.seconds() < kRaceSeconds); ++round)
    for (size_t i = 0; i < contestants.size() && status; ++i) {
      double calls = round == 0 ? 1 : kBurstSeconds / samples[i].back();
      if (round == 1)
        samples[i].clear();
      status = timer.time(contestants[i], static_cast<int>(std::clamp(calls, 1.0, kMaxBurstCalls)),
                          samples[i]);
    }
  return status;
}

Result<Work> prepareLaunch(const cuda::Device &device, const Module &loaded,
                           std::span<const int64_t> sizes, const DeviceTensors &tensors,
                           std::vector<cuda::DeviceBuffer> &memory) {
  auto binding = loaded.bindSymbols(sizes);
  if (!binding)
    return binding.error();
  int64_t bytes = (*binding)->workspaceBytes;
  Result<cuda::DeviceBuffer> workspace = device.allocate(bytes);
  if (!workspace)
    return workspace.error();
  Arguments arguments{tensors.inputs, tensors.outputs,
                      std::span(memory.emplace_back(std::move(*workspace)).get(), bytes)};
  return Work([&loaded, arguments, bound = *binding] { return loaded.launch(*bound, arguments); });
}

Result<Work> prepareCopy(const cuda::Device &device, int64_t bytes,
                         std::vector<cuda::DeviceBuffer> &memory) {
  Result<cuda::DeviceBuffer> from = device.allocate(bytes);
  Result<cuda::DeviceBuffer> to = device.allocate(bytes);
  if (!from || !to)
    return from ? to.error() : from.error();
  cuda::Address source = cuda::addressOf(memory.emplace_back(std::move(*from)).get());
  cuda::Address target = cuda::addressOf(memory.emplace_back(std::move(*to)).get());
  return Work([&api = device.driver(), source, target, bytes] {
    return api.check("cuMemcpyDtoDAsync", api.memcpyDtoDAsync(target, source, bytes, nullptr));
  });
}

} // namespace

Result<std::vector<double>> raceOnDevice(const cuda::Device &device,
                                         std::span<const Module *const> modules,
                                         std::span<const int64_t> sizes,
                                         const DeviceTensors &tensors, int64_t copyBytes) {
  std::vector<cuda::DeviceBuffer> memory;
  std::vector<Work> contestants;
  for (size_t i = 0; i <= modules.size(); ++i) {
    Result<Work> work = i < modules.size()
                            ? prepareLaunch(device, *modules[i], sizes, tensors, memory)
                            : prepareCopy(device, std::max<int64_t>(copyBytes, 1), memory);
    if (!work)
      return work.error();
    contestants.push_back(std::move(*work));
  }
  std::vector<std::vector<double>> samples(contestants.size());
  Status status = device.within([&] { return takeTurns(device.driver(), contestants, samples); });
  if (!status)
    return status.error();
  std::vector<double> medians(samples.size());
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

} // namespace opweld::cli
