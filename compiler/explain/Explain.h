// Reads a report off the planned kernels.

#ifndef OPWELD_COMPILER_EXPLAIN_EXPLAIN_H
#define OPWELD_COMPILER_EXPLAIN_EXPLAIN_H

#include "compiler/driver/Compiler.h"
#include "compiler/explain/Report.h"

namespace opweld {

/// `symbols` gives the run-time sizes to count bytes for; those it lacks get a typical value.
Result<Report> explain(const Source &source, const CompileOptions &options,
                       std::span<const int64_t> symbols = {});

} // namespace opweld

#endif // OPWELD_COMPILER_EXPLAIN_EXPLAIN_H
