// Reads a report off the planned kernels.

#ifndef OPWELD_COMPILER_EXPLAIN_EXPLAIN_H
#define OPWELD_COMPILER_EXPLAIN_EXPLAIN_H

#include "compiler/driver/Compiler.h"
#include "compiler/explain/Report.h"
#include "compiler/explain/count/Workload.h"

namespace opweld {

/// `symbols` gives the run-time sizes to count bytes for; those it lacks get a typical value.
/// For a GPU, it also leaves in `workload`, if that is given, what `count::addCounts` needs.
Result<Report> explain(const Source &source, const CompileOptions &options,
                       std::span<const int64_t> symbols = {},
                       std::optional<Result<count::Workload>> *workload = nullptr);

} // namespace opweld

#endif // OPWELD_COMPILER_EXPLAIN_EXPLAIN_H
