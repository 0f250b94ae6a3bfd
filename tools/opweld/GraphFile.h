// The FILE of a command: a description, IR or a module.

#ifndef OPWELD_TOOLS_OPWELD_GRAPHFILE_H
#define OPWELD_TOOLS_OPWELD_GRAPHFILE_H

#include "tools/opweld/Options.h"

#include <optional>

namespace opweld::cli {

struct GraphFile {
  Source source;
  /// For a module, what it was compiled for.
  std::optional<opweld_target> target;
  /// A module in a regular file, whose bytes `source` borrows.
  std::shared_ptr<const Module> inspected;
};

Result<GraphFile> readGraphFile(const std::string &path);

/// Unless the command line chooses, a module keeps the target that it was compiled for.
CompileOptions compileOptionsFor(const GraphFile &file, const Options &options);

Result<Module> loadModule(const GraphFile &file, const CompileOptions &options);

/// Refuses an output that is the command's graph or one of its files of ops.
Status checkIsNotInput(const std::string &output, const Options &options);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_GRAPHFILE_H
