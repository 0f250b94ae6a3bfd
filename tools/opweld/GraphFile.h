// The FILE of a command: a description, IR, a model or a module.

#ifndef OPWELD_TOOLS_OPWELD_GRAPHFILE_H
#define OPWELD_TOOLS_OPWELD_GRAPHFILE_H

#include "tools/opweld/Options.h"

#include <optional>

namespace opweld::cli {

struct GraphFile {
  Source source;
  /// For a module, what it was compiled for.
  std::optional<opweld_target> target;
  /// What `source` borrows its bytes from: a module in a regular file, or a translation.
  std::shared_ptr<const void> mapping;
};

Result<GraphFile> readGraphFile(const std::string &path);

/// Unless the command line chooses, a module keeps the target that it was compiled for.
CompileOptions compileOptionsFor(const GraphFile &file, const Options &options);

Result<Module> loadModule(const GraphFile &file, const CompileOptions &options);

/// Refuses an output that is the command's graph or one of its files of ops.
Status checkIsNotInput(const std::string &output, const Options &options);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_GRAPHFILE_H
