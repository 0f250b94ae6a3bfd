// Keeps compiled graphs on disk. docs/reference/cache.md describes it.

#ifndef OPWELD_COMPILER_CACHE_CACHE_H
#define OPWELD_COMPILER_CACHE_CACHE_H

#include "compiler/driver/Compiler.h"

namespace opweld::cache {

/// As `opweld::compile`, from the cache if that is on and has the graph.
Result<ModuleImage> compile(const Source &source, const CompileOptions &options);

} // namespace opweld::cache

#endif // OPWELD_COMPILER_CACHE_CACHE_H
