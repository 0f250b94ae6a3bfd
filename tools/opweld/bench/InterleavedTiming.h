// Times several things against each other on a machine whose speed drifts.

#ifndef OPWELD_TOOLS_OPWELD_BENCH_INTERLEAVEDTIMING_H
#define OPWELD_TOOLS_OPWELD_BENCH_INTERLEAVEDTIMING_H

#include <chrono>
#include <functional>
#include <span>
#include <vector>

namespace opweld::cli {

using Contestant = std::function<void()>;

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

double median(std::vector<double> samples);

/// The `count` fastest in a short trial.
std::vector<Contestant> fastestOf(std::span<const Contestant> candidates, size_t count);

/// Each contestant's median seconds for one call. They take turns, in rounds, for about a second.
std::vector<double> race(std::span<const Contestant> contestants);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_BENCH_INTERLEAVEDTIMING_H
