// The part of an object file that differs between the CPU and the GPU.

#ifndef OPWELD_COMPILER_AOT_ENTRIES_H
#define OPWELD_COMPILER_AOT_ENTRIES_H

#include "compiler/aot/Sizes.h"

namespace opweld::object {

/// The functions that the exported ones call. They return null or a message, and `options` is
/// never null.
struct Entries {
  /// `run(const int64_t *symbols, void *const *addresses, const NAME_options *options)`, with the
  /// address of every input and output.
  llvm::Function *run = nullptr;
  /// `inferShapes(const int64_t *symbols, const NAME_options *options, NAME_shapes *shapes)`
  llvm::Function *inferShapes = nullptr;
  /// Takes nothing, and returns the name of the architecture or null.
  llvm::Function *arch = nullptr;
};

/// Holds the kernels and all that launches them.
Entries addCpuEntries(llvm::Module &module, const Interface &interface);
/// Holds the module, and hands it to the runtime library.
Entries addGpuEntries(llvm::Module &module, const Interface &interface);

} // namespace opweld::object

#endif // OPWELD_COMPILER_AOT_ENTRIES_H
