// The simulator's counts in a report.

#ifndef OPWELD_COMPILER_EXPLAIN_COUNT_COUNTSTEXT_H
#define OPWELD_COMPILER_EXPLAIN_COUNT_COUNTSTEXT_H

#include "compiler/explain/Report.h"

#include <nlohmann/json_fwd.hpp>

namespace opweld::count {

/// A few indented lines for each step of the kernel.
std::string stepsText(const KernelReport &kernel);
/// The lines that end a report, if it was counted or should have been.
std::string summaryText(const Report &report);

/// Adds the same to the report's JSON.
void addToJson(const Report &report, nlohmann::ordered_json &json);

} // namespace opweld::count

#endif // OPWELD_COMPILER_EXPLAIN_COUNT_COUNTSTEXT_H
