// The pass that imports other dialects.

#ifndef OPWELD_COMPILER_IMPORT_PASSES_H
#define OPWELD_COMPILER_IMPORT_PASSES_H

namespace opweld {

/// Makes `gk-import` known to pass pipelines given as text. The compiler calls `readMlir` instead.
void registerImportPasses();

} // namespace opweld

#endif // OPWELD_COMPILER_IMPORT_PASSES_H
