// The FILE of a command: a description, IR or a module.

#ifndef OPWELD_TOOLS_OPWELD_GRAPHFILE_H
#define OPWELD_TOOLS_OPWELD_GRAPHFILE_H

#include "compiler/driver/Compiler.h"
#include "runtime/Module.h"
#include "tools/opweld/Options.h"

#include <optional>

namespace opweld::cli {

struct GraphFile {
  /// For a module, the source inside it.
  Source source;
  std::optional<ModuleImage> image;
};

Result<GraphFile> readGraphFile(const std::string &path);

Result<Module> compileAndLoad(const Source &source, const CompileOptions &options);

/// Unless the command line chooses, a module keeps the target that it was compiled for.
CompileOptions compileOptionsFor(const GraphFile &file, const Options &options);

Result<Module> loadModule(const GraphFile &file, const CompileOptions &options);

/// `explain`, refusing more sizes than the graph has.
Result<Report> explainAt(const Source &source, const CompileOptions &options,
                         std::span<const int64_t> sizes);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_GRAPHFILE_H
