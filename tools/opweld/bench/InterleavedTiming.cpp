#include "tools/opweld/bench/InterleavedTiming.h"

#include <algorithm>

namespace opweld::cli {
namespace {

constexpr double kRaceSeconds = 0.8;
constexpr int kMinRounds = 3;
constexpr int kMaxRounds = 9;
constexpr double kTurnSeconds = 0.008;
constexpr double kTrialSeconds = 0.001;
/// Shorter calls are timed in batches, since reading the clock takes tens of nanoseconds.
constexpr double kMinSampleSeconds = 20e-6;
/// A call this long moves far more than the caches hold, so it gains nothing from warming up.
constexpr double kLongCallSeconds = 0.02;

/// The shared cache takes several passes to give up what another contestant left there.
constexpr int kWarmUpCalls = 4;

/// Adds the seconds for one call to `samples`, at least once. The first calls of a turn bring the
/// contestant's data back into the caches and wake the threads.
void takeTurn(const Contestant &contestant, double turnSeconds, std::vector<double> &samples) {
  Stopwatch first;
  contestant();
  if (double seconds = first.seconds(); seconds > kLongCallSeconds) {
    samples.push_back(seconds);
    return;
  }
  for (int call = 1; call < kWarmUpCalls && first.seconds() < turnSeconds; ++call)
    contestant();
  Stopwatch turn;
  for (int batch = 1;;) {
    Stopwatch sample;
    for (int call = 0; call < batch; ++call)
      contestant();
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

} // namespace

double median(std::vector<double> samples) {
  auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

std::vector<Contestant> fastestOf(std::span<const Contestant> candidates, size_t count) {
  std::vector<std::pair<double, size_t>> ranking;
  for (size_t i = 0; i < candidates.size(); ++i) {
    std::vector<double> samples;
    takeTurn(candidates[i], kTrialSeconds, samples);
    ranking.emplace_back(std::ranges::min(samples), i);
  }
  std::ranges::sort(ranking);
  std::vector<Contestant> fastest;
  for (auto [seconds, i] : std::span(ranking).first(std::min(count, ranking.size())))
    fastest.push_back(candidates[i]);
  return fastest;
}

std::vector<double> race(std::span<const Contestant> contestants) {
  std::vector<std::vector<double>> samples(contestants.size());
  Stopwatch total;
  for (int round = 0; round < kMaxRounds && (round < kMinRounds || total.seconds() < kRaceSeconds);
       ++round)
    for (size_t i = 0; i < contestants.size(); ++i)
      takeTurn(contestants[i], kTurnSeconds, samples[i]);
  std::vector<double> medians(samples.size());
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

} // namespace opweld::cli
