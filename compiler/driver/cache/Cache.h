// Keeps compiled graphs on disk. docs/cache.md describes it.

#ifndef OPWELD_COMPILER_DRIVER_CACHE_CACHE_H
#define OPWELD_COMPILER_DRIVER_CACHE_CACHE_H

#include "compiler/driver/Pipeline.h"

namespace opweld::cache {

/// Imports the source, and hands the pipeline to `compile` unless the cache has what that would
/// give. The result holds neither the source nor the ops.
Result<ModuleImage> findOrCompile(const Source &source, const CompileOptions &options,
                                  llvm::function_ref<Result<ModuleImage>(Pipeline &)> compile);

} // namespace opweld::cache

#endif // OPWELD_COMPILER_DRIVER_CACHE_CACHE_H
