// A GPU program that was compiled for counting, with its sizes given values.

#ifndef OPWELD_COMPILER_EXPLAIN_COUNT_WORKLOAD_H
#define OPWELD_COMPILER_EXPLAIN_COUNT_WORKLOAD_H

#include "compiler/driver/Compiler.h"
#include "runtime/weights/SharedBytes.h"

namespace opweld {
class Pipeline;
} // namespace opweld

namespace opweld::codegen::cuda {
struct EmittedProgram;
} // namespace opweld::codegen::cuda

namespace opweld::count {

/// Needs no MLIR context.
struct Workload {
  /// An argument of the graph: an input or a parameter.
  struct Argument {
    int64_t bytes = 0;
    /// A random element is `base | (random & mask) % limit`, in its low `width` bytes.
    int64_t width = 1;
    uint64_t base = 0, mask = UINT64_MAX, limit = UINT64_MAX;
    bool isUpdated = false;
    /// Where a parameter lies in `weights`.
    std::optional<uint64_t> offset;
  };
  /// As `codegen::cuda::GridPart`.
  struct Part {
    size_t kernel = 0;
    std::string step;
    std::vector<int64_t> sizes;
    int64_t blocks = 0;
  };

  Program program;
  /// For each call of the program, in the order of their blocks.
  std::vector<std::vector<Part>> parts;
  std::vector<int64_t> symbols;
  /// The first `inputs` of them are the caller's.
  std::vector<Argument> arguments;
  size_t inputs = 0;
  SharedBytes weights;
  std::vector<int64_t> outputBytes;
  int64_t workspaceBytes = 0;
};

/// `emitted` is from `pipeline`. Unless the user has chosen all of `symbols`, those that are only
/// strides become the strides of packed tensors.
Result<Workload> makeWorkload(const Source &source, const Pipeline &pipeline,
                              codegen::cuda::EmittedProgram emitted, std::vector<int64_t> symbols,
                              bool areAllChosen);

} // namespace opweld::count

#endif // OPWELD_COMPILER_EXPLAIN_COUNT_WORKLOAD_H
