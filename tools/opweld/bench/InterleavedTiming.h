// Times several things against each other on a machine whose speed drifts.

#ifndef OPWELD_TOOLS_OPWELD_BENCH_INTERLEAVEDTIMING_H
#define OPWELD_TOOLS_OPWELD_BENCH_INTERLEAVEDTIMING_H

#include <chrono>
#include <functional>
#include <span>
#include <vector>

namespace opweld::cli {

using Workload = std::function<void()>;

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

/// Times the candidate of that number for a short while, and adds the seconds for one call to
/// `samples`, at least once.
using Turn = std::function<void(size_t number, std::vector<double> &samples)>;

/// Each candidate's median. They take turns in rounds, so that a drift slows all of them alike.
std::vector<double> interleave(size_t candidates, double totalSeconds, const Turn &turn);

/// Each one's median seconds for one call, by the host's clock. It takes about a second.
std::vector<double> timeInterleaved(std::span<const Workload> workloads);

/// The `count` fastest in a short trial.
std::vector<Workload> fastestOf(std::span<const Workload> candidates, size_t count);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_BENCH_INTERLEAVEDTIMING_H
