// Checking a run. The *trace* of a graph is that graph unfused, with the result of every primitive
// as an output. It updates no input.

#ifndef OPWELD_COMPILER_DRIVER_TRACE_H
#define OPWELD_COMPILER_DRIVER_TRACE_H

#include "compiler/driver/Compiler.h"

namespace opweld {

Result<ModuleImage> compileTrace(const Source &source, const CompileOptions &options);

/// Host memory after the trace and the graph itself have run on the same inputs.
struct TracedRun {
  std::span<const int64_t> symbols;
  std::span<const void *const> inputs;
  std::span<void *const> traceOutputs;
  /// What the graph itself left.
  std::span<void *const> updatedInputs;
  std::span<void *const> outputs;
};

/// Compares each op of the trace with the reference, and then the graph's results with the trace's
/// bits. The error names the first op that differs.
Status checkTrace(const Source &source, const CompileOptions &options, const TracedRun &run);

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_TRACE_H
