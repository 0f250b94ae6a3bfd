// Counts every step of a workload in the simulator.

#ifndef OPWELD_COMPILER_EXPLAIN_COUNT_COUNT_H
#define OPWELD_COMPILER_EXPLAIN_COUNT_COUNT_H

#include "compiler/explain/Report.h"
#include "compiler/explain/count/Tensors.h"

namespace opweld::count {

/// Fills in `KernelReport::steps`, or else `Report::whyUncounted`. Asks `isInterrupted` often, and
/// fails only if that says so.
Status addCounts(Report &report, const Result<Workload> &workload, ReadInput readInput,
                 const std::function<bool()> &isInterrupted);

} // namespace opweld::count

#endif // OPWELD_COMPILER_EXPLAIN_COUNT_COUNT_H
