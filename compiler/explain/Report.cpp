#include "compiler/explain/Report.h"

#include "compiler/driver/Formatting.h"
#include "compiler/explain/Layers.h"
#include "compiler/explain/count/CountsText.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringRef.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace opweld {
namespace {

/// Such as "Mul ×3, ReduceSum".
std::string opsText(const std::vector<std::string> &ops) {
  llvm::MapVector<llvm::StringRef, int> counts;
  for (const std::string &op : ops)
    ++counts[op];
  std::vector<std::string> parts;
  for (auto [name, count] : counts)
    parts.push_back(count == 1 ? name.str() : fmt::format("{} ×{}", name.str(), count));
  return fmt::format("{}", fmt::join(parts, ", "));
}

bool hasLayers(const Report &report) {
  return llvm::any_of(report.kernels, [](const KernelReport &x) { return !x.place.empty(); });
}

/// Such as "row  [2048 × 768]  Add, LayerNorm".
std::string workText(const KernelReport &kernel) {
  return fmt::format("{}  [{}]  {}", kernel.schedule, fmt::join(kernel.loops, " × "),
                     printable(opsText(kernel.ops)));
}

std::string bytesAndCutsText(const KernelReport &kernel) {
  std::string text = fmt::format("  {} read  {} written\n", bytesText(kernel.bytesRead),
                                 bytesText(kernel.bytesWritten));
  if (kernel.hasCombiningStep)
    text += fmt::format("    its partial results are combined in launch {}\n",
                        kernel.combiningLaunch + 1);
  for (const KernelReport::Cut &cut : kernel.cuts)
    text +=
        fmt::format("    not merged with kernel {}: {}\n", cut.kernel + 1, printable(cut.reason));
  return text + count::stepsText(kernel);
}

std::string launchesText(const Report &report) {
  std::string text;
  int64_t launch = -1;
  for (auto [k, kernel] : llvm::enumerate(report.kernels)) {
    if (std::exchange(launch, kernel.launch) != kernel.launch)
      text += fmt::format("launch {}\n", launch + 1);
    text += fmt::format("  kernel {}  {}{}", k + 1, workText(kernel), bytesAndCutsText(kernel));
  }
  return text;
}

std::string countText(size_t count) { return count == 1 ? "" : fmt::format(" ×{}", count); }

std::string titleText(const EqualLayers &layers) {
  return (layers.title.empty() ? "(top level)" : printable(layers.title)) +
         countText(layers.names.size());
}

/// The first of `positions` stands for them all, with their count in each layer.
std::string kernelText(const Report &report, const EqualLayers &layers,
                       const std::vector<size_t> &positions) {
  const KernelReport &kernel = report.kernels[positions.front()];
  std::string_view place = withinLayer(kernel.place);
  return fmt::format("  kernel {}{}  {}{}{}", positions.front() + 1,
                     countText(positions.size() / layers.names.size()), printable(place),
                     place.empty() ? "" : "  ", workText(kernel));
}

std::string layersText(const Report &report) {
  std::string text;
  for (const EqualLayers &layers : layersOf(report)) {
    text += titleText(layers) + '\n';
    for (const std::vector<size_t> &positions : layers.kernels)
      text += kernelText(report, layers, positions) +
              bytesAndCutsText(report.kernels[positions.front()]);
  }
  return text;
}

/// Sums over some kernels.
struct Times {
  double seconds = 0;
  double floor = 0;

  void add(const Report &report, llvm::ArrayRef<size_t> positions) {
    for (size_t position : positions) {
      seconds += report.kernels[position].seconds;
      floor += report.timing->floorOf(report.kernels[position]);
    }
  }
  static Times of(const Report &report, llvm::ArrayRef<std::vector<size_t>> lists) {
    Times times;
    for (const std::vector<size_t> &positions : lists)
      times.add(report, positions);
    return times;
  }
  static Times ofAll(const Report &report) {
    Times times;
    times.add(report, llvm::to_vector(llvm::seq(report.kernels.size())));
    return times;
  }
};

std::string secondsText(double seconds) {
  if (seconds >= 1)
    return fmt::format("{:.2f} s ", seconds);
  return seconds >= 1e-3 ? fmt::format("{:.2f} ms", seconds * 1e3)
                         : fmt::format("{:.2f} us", seconds * 1e6);
}

std::string timesText(const Report &report) {
  const Timing &timing = *report.timing;
  Times total = Times::ofAll(report);
  auto row = [&](const Times &times, const std::string &label) {
    // A kernel that moves next to nothing takes the time of a call.
    std::string ratio = times.seconds < 1000 * times.floor
                            ? fmt::format("{:.2f}", times.seconds / times.floor)
                            : "";
    return fmt::format("{:>10} {:>10} {:>7} {:>5.1f}%  {}\n", secondsText(times.seconds),
                       secondsText(times.floor), ratio,
                       total.seconds > 0 ? 100 * times.seconds / total.seconds : 0, label);
  };
  std::string text = fmt::format("{:>10} {:>10} {:>7} {:>6}\n", "time", "floor", "ratio", "share");
  for (const EqualLayers &layers : layersOf(report)) {
    if (hasLayers(report))
      text += row(Times::of(report, layers.kernels), titleText(layers));
    for (const std::vector<size_t> &positions : layers.kernels)
      text += row(Times::of(report, positions), kernelText(report, layers, positions));
  }
  return text + row(total, "all kernels, one at a time") +
         fmt::format("a call takes {} on {}; the floors are for {:.0f} GFLOP/s and {:.1f} GB/s\n",
                     llvm::StringRef(secondsText(timing.seconds)).rtrim().str(),
                     counted(timing.threads, "thread", "threads"),
                     2 * timing.multiplyAddsPerSecond / 1e9, timing.bytesPerSecond / 1e9);
}

using Json = nlohmann::ordered_json;

Json layersJson(const Report &report) {
  Json all = Json::array();
  for (const EqualLayers &layers : layersOf(report)) {
    Json sorts = Json::array();
    for (const std::vector<size_t> &positions : layers.kernels) {
      Json &numbers = sorts.emplace_back(Json::array());
      for (size_t position : positions)
        numbers.push_back(position + 1);
    }
    all.push_back(
        {{"title", layers.title}, {"names", layers.names}, {"kernels", std::move(sorts)}});
    if (report.timing) {
      Times times = Times::of(report, layers.kernels);
      all.back().update({{"seconds", times.seconds}, {"floor_seconds", times.floor}});
    }
  }
  return all;
}

} // namespace

std::string headlineText(const Report &report) {
  return fmt::format("{}: {} in {}", printable(report.name),
                     counted(report.kernels.size(), "kernel", "kernels"),
                     counted(report.launches, "launch", "launches"));
}

std::string trafficText(const Report &report) {
  return fmt::format("moves {} against a minimum of {}, with a workspace of {}",
                     bytesText(report.bytesMoved), bytesText(report.bytesMinimum),
                     bytesText(report.workspaceBytes));
}

std::string assumptionText(const Report &report) {
  std::string text;
  for (size_t k = 0; k < report.assumedSymbols.size(); ++k)
    text += fmt::format("{} s{} = {}", k == 0 ? "bytes are counted for" : ",", k,
                        report.assumedSymbols[k]);
  return text;
}

double Timing::floorOf(const KernelReport &kernel) const {
  return std::max(
      static_cast<double>(kernel.multiplyAdds) / multiplyAddsPerSecond,
      (static_cast<double>(kernel.bytesRead) + static_cast<double>(kernel.bytesWritten)) /
          bytesPerSecond);
}

std::string toText(const Report &report) {
  std::string text = headlineText(report) + '\n';
  if (report.timing)
    text += timesText(report);
  else
    text += hasLayers(report) ? layersText(report) : launchesText(report);
  text += trafficText(report) + '\n' + count::summaryText(report);
  if (!report.assumedSymbols.empty())
    text += assumptionText(report) + '\n';
  return text;
}

std::string toJson(const Report &report) {
  Json kernels = Json::array();
  for (const KernelReport &kernel : report.kernels) {
    Json cuts = Json::array();
    for (const KernelReport::Cut &cut : kernel.cuts)
      cuts.push_back({{"kernel", cut.kernel + 1}, {"reason", cut.reason}});
    kernels.push_back({{"kernel", kernels.size() + 1},
                       {"launch", kernel.launch + 1},
                       {"schedule", kernel.schedule},
                       {"loops", kernel.loops},
                       {"combining_step", kernel.hasCombiningStep},
                       {"ops", kernel.ops},
                       {"bytes_read", kernel.bytesRead},
                       {"bytes_written", kernel.bytesWritten},
                       {"multiply_adds", kernel.multiplyAdds},
                       {"cuts", std::move(cuts)}});
    if (!kernel.place.empty())
      kernels.back()["place"] = kernel.place;
    if (report.timing)
      kernels.back().update(
          {{"seconds", kernel.seconds}, {"floor_seconds", report.timing->floorOf(kernel)}});
  }
  Json all{{"name", report.name},
           {"launches", report.launches},
           {"bytes_moved", report.bytesMoved},
           {"bytes_minimum", report.bytesMinimum},
           {"workspace_bytes", report.workspaceBytes},
           {"symbols", report.assumedSymbols},
           {"kernels", std::move(kernels)}};
  if (hasLayers(report))
    all["layers"] = layersJson(report);
  if (const std::optional<Timing> &timing = report.timing)
    all.update({{"threads", timing->threads},
                {"seconds", timing->seconds},
                {"floor_seconds", Times::ofAll(report).floor},
                {"multiply_adds_per_second", timing->multiplyAddsPerSecond},
                {"bytes_per_second", timing->bytesPerSecond}});
  count::addToJson(report, all);
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace opweld
