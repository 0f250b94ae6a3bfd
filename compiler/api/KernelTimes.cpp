#include "compiler/api/KernelTimes.h"

#include "compiler/api/Rates.h"
#include "runtime/api/Boundary.h"

#include <algorithm>
#include <chrono>

namespace opweld::api {
namespace {

constexpr size_t kMinRounds = 3;
constexpr size_t kMaxRounds = 1001;

double medianOf(std::vector<double> samples) {
  auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

} // namespace

Status addTimes(Report &report, const TimedCall &call, double seconds) {
  using Clock = std::chrono::steady_clock;
  auto since = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  opweld_launch_options whole{.size = sizeof whole, .threads = call.threads};
  auto launch = [&](const opweld_launch_options &options) {
    return opweld_launch(call.binding, call.inputs, call.outputs, &options);
  };
  // The first call also brings in the pages.
  opweld_status status = launch(whole);
  std::vector<double> calls;
  std::vector<std::vector<double>> kernels(report.kernels.size());
  for (Clock::time_point first = Clock::now();
       status == OPWELD_OK && calls.size() < kMaxRounds &&
       (calls.size() < kMinRounds || since(first) < seconds);) {
    Clock::time_point start = Clock::now();
    status = launch(whole);
    calls.push_back(since(start));
    std::vector<double> times(kernels.size());
    opweld_launch_options apart = whole;
    apart.kernel_seconds = times.data();
    apart.kernel_count = times.size();
    status = status == OPWELD_OK ? launch(apart) : status;
    for (size_t k = 0; k < times.size(); ++k)
      kernels[k].push_back(times[k]);
  }
  if (status != OPWELD_OK)
    return lastError(status);

  int threads =
      std::min(call.threads > 0 ? call.threads : opweld_default_threads(), OPWELD_MAX_THREADS);
  Result<double> bytesPerSecond = memoryBytesPerSecond(threads);
  if (!bytesPerSecond)
    return bytesPerSecond.error();
  report.timing = {threads, medianOf(calls), peakMultiplyAddsPerSecond(threads), *bytesPerSecond};
  for (size_t k = 0; k < kernels.size(); ++k)
    report.kernels[k].seconds = medianOf(std::move(kernels[k]));
  return Success{};
}

} // namespace opweld::api
