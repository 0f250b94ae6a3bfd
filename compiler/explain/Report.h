// What the compiler decided for a graph, and why.

#ifndef OPWELD_COMPILER_EXPLAIN_REPORT_H
#define OPWELD_COMPILER_EXPLAIN_REPORT_H

#include "compiler/explain/count/Counts.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opweld {

struct KernelReport {
  struct Cut {
    /// The position in `Report::kernels` of an earlier kernel.
    size_t kernel = 0;
    std::string reason;
  };
  std::string schedule;
  /// The sizes of the schedule's loops, outermost first. A run-time size is an expression.
  std::vector<std::string> loops;
  /// The names of the description's ops that it computes, wholly or in part.
  std::vector<std::string> ops;
  /// Counted from 0. A kernel with a combining step also takes part in a later launch.
  int64_t launch = 0;
  int64_t combiningLaunch = 0;
  bool hasCombiningStep = false;
  int64_t bytesRead = 0;
  int64_t bytesWritten = 0;
  std::vector<Cut> cuts;
  /// The place in a model of its weightiest op, such as "encoder.layer.3.attention". May be empty.
  std::string place;
  /// Those of its products. One of 64 bits counts twice.
  int64_t multiplyAdds = 0;
  /// Only in a report with `Timing`.
  double seconds = 0;
  /// Only in a report that `isCounted`. A step without blocks is left out.
  std::vector<StepCounts> steps;
};

/// An input, an output, or the part of an op of the description that lies in one kernel.
struct NodeReport {
  enum class Kind : uint8_t { Input, Constant, Op, Output };
  Kind kind = Kind::Op;
  std::string name;
  /// A tensor's type and shape, or an op's place in the description.
  std::string detail;
  /// For an op, its position in `Report::kernels`.
  std::optional<size_t> kernel;
  /// Positions in `Report::nodes`. They form no cycle.
  std::vector<size_t> operands;
};

/// How long a module took, and what the machine can do on as many threads.
struct Timing {
  int threads = 0;
  /// Of a whole call, in which kernels may share a launch.
  double seconds = 0;
  double multiplyAddsPerSecond = 0;
  double bytesPerSecond = 0;

  /// The longer of its multiply-adds at the peak rate and its bytes at the memory's.
  double floorOf(const KernelReport &kernel) const;
};

struct Report {
  std::string name;
  std::vector<KernelReport> kernels;
  std::vector<NodeReport> nodes;
  int64_t launches = 0;
  int64_t bytesMoved = 0;
  int64_t bytesMinimum = 0;
  int64_t workspaceBytes = 0;
  /// The value of each symbol that the byte counts assume.
  std::vector<int64_t> assumedSymbols;
  std::optional<Timing> timing;
  /// Whether the simulator has counted the GPU's kernels, or else why it could not.
  bool isCounted = false;
  std::string whyUncounted;
};

/// Such as "softmax: 2 kernels in 1 launch".
std::string headlineText(const Report &report);
/// Such as "moves 25.2 MB against a minimum of 25.2 MB, with a workspace of 0 B".
std::string trafficText(const Report &report);
/// Such as "bytes are counted for s0 = 1024". Empty for a graph of fixed sizes.
std::string assumptionText(const Report &report);

std::string toText(const Report &report);
std::string toJson(const Report &report);
/// A picture of the graph, grouped by kernel, in the language of Graphviz.
std::string toDot(const Report &report);

} // namespace opweld

#endif // OPWELD_COMPILER_EXPLAIN_REPORT_H
