// Joins what the compiler has made with the graph's weights.

#ifndef OPWELD_COMPILER_API_MODULES_H
#define OPWELD_COMPILER_API_MODULES_H

#include "compiler/driver/Compiler.h"
#include "opweld/runtime.h"
#include "runtime/weights/SharedBytes.h"

namespace opweld::api {

/// Empty if it has none. Those of a caller's module are checked first.
Result<SharedBytes> intactWeights(const Source &source);

/// The bytes of a `.weld` file.
Result<std::string> wholeModule(const ModuleImage &image, const Source &source);

/// It stands for a builder's graph and its weights wherever a source is taken.
Result<SharedBytes> moduleWithoutCode(const Source &source, std::span<const Source> ops);

/// Whether all its code is for another family of CPUs than this machine's.
bool isForAnotherFamily(const ModuleImage &image);

/// Loads the module that starts with `head`, through the runtime library, which has the process's
/// one thread pool. `weights` may be null.
Status loadModule(std::string_view head, const Weights *weights, opweld_module **module);

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_MODULES_H
