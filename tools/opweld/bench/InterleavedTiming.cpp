#include "tools/opweld/bench/InterleavedTiming.h"

#include <algorithm>

namespace opweld::cli {
namespace {

constexpr double kTotalSeconds = 0.8;
constexpr int kMinRounds = 3;
constexpr int kMaxRounds = 9;
constexpr double kTurnSeconds = 0.008;
constexpr double kTrialSeconds = 0.001;
/// Shorter calls are timed in batches, since reading the clock takes tens of nanoseconds.
constexpr double kMinSampleSeconds = 20e-6;
/// A call this long moves far more than the caches hold, so it gains nothing from warming up.
constexpr double kLongCallSeconds = 0.02;

/// The shared cache takes several passes to give up what another workload left there.
constexpr int kWarmUpCalls = 4;

/// Adds the seconds for one call to `samples`, at least once. The first calls of a turn bring the
/// workload's data back into the caches and wake the threads.
void takeTurn(const Workload &workload, double turnSeconds, std::vector<double> &samples) {
  Stopwatch first;
  workload();
  if (double seconds = first.seconds(); seconds > kLongCallSeconds) {
    samples.push_back(seconds);
    return;
  }
  for (int call = 1; call < kWarmUpCalls && first.seconds() < turnSeconds; ++call)
    workload();
  Stopwatch turn;
  for (int batch = 1;;) {
    Stopwatch sample;
    for (int call = 0; call < batch; ++call)
      workload();
    double seconds = sample.seconds();
    if (seconds < kMinSampleSeconds) {
      batch *= 2;
      continue;
    }
    samples.push_back(seconds / batch);
    if (turn.seconds() >= turnSeconds)
      return;
  }
}

double median(std::vector<double> samples) {
  auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

} // namespace

std::vector<double> interleave(size_t candidates, double totalSeconds, const Turn &turn) {
  std::vector<std::vector<double>> samples(candidates);
  Stopwatch total;
  for (int round = 0; round < kMaxRounds && (round < kMinRounds || total.seconds() < totalSeconds);
       ++round)
    for (size_t i = 0; i < candidates; ++i)
      turn(i, samples[i]);
  std::vector<double> medians(candidates);
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

std::vector<double> timeInterleaved(std::span<const Workload> workloads) {
  return interleave(workloads.size(), kTotalSeconds, [&](size_t i, std::vector<double> &samples) {
    takeTurn(workloads[i], kTurnSeconds, samples);
  });
}

std::vector<Workload> fastestOf(std::span<const Workload> candidates, size_t count) {
  std::vector<std::pair<double, size_t>> ranking;
  for (size_t i = 0; i < candidates.size(); ++i) {
    std::vector<double> samples;
    takeTurn(candidates[i], kTrialSeconds, samples);
    ranking.emplace_back(std::ranges::min(samples), i);
  }
  std::ranges::sort(ranking);
  std::vector<Workload> fastest;
  for (auto [seconds, i] : std::span(ranking).first(std::min(count, ranking.size())))
    fastest.push_back(candidates[i]);
  return fastest;
}

} // namespace opweld::cli
