#include "compiler/explain/Report.h"

#include "compiler/driver/Formatting.h"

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

std::string toText(const Report &report) {
  std::string text = headlineText(report) + '\n';
  auto out = std::back_inserter(text);
  int64_t launch = -1;
  for (size_t k = 0; k < report.kernels.size(); ++k) {
    const KernelReport &kernel = report.kernels[k];
    if (std::exchange(launch, kernel.launch) != kernel.launch)
      fmt::format_to(out, "launch {}\n", launch + 1);
    fmt::format_to(out, "  kernel {}  {}  [{}]  {}  {} read  {} written\n", k + 1, kernel.schedule,
                   fmt::join(kernel.loops, " × "), printable(opsText(kernel.ops)),
                   bytesText(kernel.bytesRead), bytesText(kernel.bytesWritten));
    if (kernel.hasCombiningStep)
      fmt::format_to(out, "    its partial results are combined in launch {}\n",
                     kernel.combiningLaunch + 1);
    for (const KernelReport::Cut &cut : kernel.cuts)
      fmt::format_to(out, "    not merged with kernel {}: {}\n", cut.kernel + 1,
                     printable(cut.reason));
  }
  text += trafficText(report) + '\n';
  if (!report.assumedSymbols.empty())
    text += assumptionText(report) + '\n';
  return text;
}

std::string toJson(const Report &report) {
  using Json = nlohmann::ordered_json;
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
                       {"cuts", std::move(cuts)}});
  }
  Json all{{"name", report.name},
           {"launches", report.launches},
           {"bytes_moved", report.bytesMoved},
           {"bytes_minimum", report.bytesMinimum},
           {"workspace_bytes", report.workspaceBytes},
           {"symbols", report.assumedSymbols},
           {"kernels", std::move(kernels)}};
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace opweld
