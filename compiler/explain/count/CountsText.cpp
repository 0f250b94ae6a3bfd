#include "compiler/explain/count/CountsText.h"

#include "compiler/driver/Formatting.h"
#include "compiler/explain/count/Device.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace opweld::count {
namespace {

using Json = nlohmann::ordered_json;

int64_t instructionsPerThread(const StepCounts &step) {
  return step.instructions / (step.blocks * step.threads);
}

struct Totals {
  int64_t bytesMoved = 0;
  int64_t bytesRequested = 0;
  bool isSampled = false;
  bool isLowerBound = false;

  explicit Totals(const Report &report) {
    for (const KernelReport &kernel : report.kernels)
      for (const StepCounts &step : kernel.steps) {
        bytesMoved += step.bytesRead + step.bytesWritten;
        bytesRequested += step.sectors * kSectorBytes;
        isSampled |= step.sampledBlocks < step.blocks;
        isLowerBound |= !step.caveat.empty();
      }
  }
};

std::string stepText(const StepCounts &step, const KernelReport &kernel) {
  std::string launch =
      step.launch == kernel.launch ? "" : fmt::format(" in launch {}", step.launch + 1);
  std::string text = fmt::format("    {}{}: {} of {} threads", step.name, launch,
                                 counted(step.blocks, "block", "blocks"), step.threads);
  if (step.sampledBlocks == 0)
    return fmt::format("{}, not counted: {}\n", text, step.caveat);
  if (step.workingBlocks < step.blocks)
    text += fmt::format(", {} with work", step.workingBlocks);
  if (step.sampledBlocks < step.blocks)
    text += fmt::format(", scaled from {}", step.sampledBlocks);
  if (!step.caveat.empty())
    text += "; lower bounds, as " + step.caveat;
  text += fmt::format("\n      memory  {} read, {} written; {} for {}", bytesText(step.bytesRead),
                      bytesText(step.bytesWritten), counted(step.requests, "request", "requests"),
                      counted(step.sectors, "sector", "sectors"));
  if (step.atomics != 0)
    text += fmt::format(", {} atomic", step.atomics);
  if (step.sharedRequests != 0)
    text += fmt::format("\n      shared  {} in a block; {} with {}", bytesText(step.sharedBytes),
                        counted(step.sharedRequests, "request", "requests"),
                        counted(step.bankConflicts, "bank conflict", "bank conflicts"));
  return text + fmt::format("\n      chain   {}, {} for memory, {}; a thread averages {}\n",
                            counted(step.chain.instructions, "instruction", "instructions"),
                            counted(step.chain.waits, "wait", "waits"),
                            counted(step.chain.barriers, "barrier", "barriers"),
                            counted(instructionsPerThread(step), "instruction", "instructions"));
}

Json stepJson(const StepCounts &step) {
  Json json{{"name", step.name},
            {"launch", step.launch + 1},
            {"blocks", step.blocks},
            {"sampled_blocks", step.sampledBlocks},
            {"working_blocks", step.workingBlocks},
            {"threads_per_block", step.threads},
            {"shared_bytes", step.sharedBytes},
            {"requests", step.requests},
            {"sectors", step.sectors},
            {"atomics", step.atomics},
            {"bytes_read", step.bytesRead},
            {"bytes_written", step.bytesWritten},
            {"shared_requests", step.sharedRequests},
            {"bank_conflicts", step.bankConflicts},
            {"instructions_per_thread", instructionsPerThread(step)},
            {"chain",
             {{"instructions", step.chain.instructions},
              {"waits", step.chain.waits},
              {"barriers", step.chain.barriers}}}};
  if (!step.caveat.empty())
    json["caveat"] = step.caveat;
  return json;
}

} // namespace

std::string stepsText(const KernelReport &kernel) {
  std::string text;
  for (const StepCounts &step : kernel.steps)
    text += stepText(step, kernel);
  return text;
}

std::string summaryText(const Report &report) {
  if (!report.isCounted)
    return report.whyUncounted.empty()
               ? ""
               : fmt::format("the simulator has no counts: {}\n", printable(report.whyUncounted));
  Totals totals(report);
  std::string text =
      fmt::format("the simulator counts {}{} to and from memory",
                  totals.isLowerBound ? "at least " : "", bytesText(totals.bytesMoved));
  if (report.bytesMinimum != 0)
    text += fmt::format(", {:.2f} times the minimum", static_cast<double>(totals.bytesMoved) /
                                                          static_cast<double>(report.bytesMinimum));
  return text + fmt::format(", and {} requested{}\n", bytesText(totals.bytesRequested),
                            totals.isSampled ? ", from a sample of the blocks" : "");
}

void addToJson(const Report &report, Json &json) {
  if (!report.whyUncounted.empty())
    json["not_counted"] = report.whyUncounted;
  if (!report.isCounted)
    return;
  for (size_t k = 0; k < report.kernels.size(); ++k) {
    Json &steps = json["kernels"][k]["steps"] = Json::array();
    for (const StepCounts &step : report.kernels[k].steps)
      steps.push_back(stepJson(step));
  }
  Totals totals(report);
  json["counted"] = {{"bytes_moved", totals.bytesMoved},
                     {"bytes_requested", totals.bytesRequested},
                     {"sampled", totals.isSampled},
                     {"lower_bound", totals.isLowerBound}};
}

} // namespace opweld::count
