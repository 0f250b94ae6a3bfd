// The command line's options.

#ifndef OPWELD_TOOLS_OPWELD_OPTIONS_H
#define OPWELD_TOOLS_OPWELD_OPTIONS_H

#include "compiler/driver/Compiler.h"

#include <optional>

namespace opweld::cli {

enum class Flag : uint8_t {
  Output,
  Emit,
  Json,
  Names,
  Markdown,
  Sizes,
  Threads,
  Target,
  Arch,
  NoFuse,
  Help
};

struct Options {
  std::vector<std::string> operands;
  std::optional<std::string> output;
  std::optional<Stage> emit;
  bool json = false;
  bool names = false;
  bool markdown = false;
  /// The values of the first symbols.
  std::vector<int64_t> sizes;
  /// 0 is the runtime's default.
  int threads = 0;
  CompileOptions compile;
  bool namesTarget = false;
  bool help = false;
};

/// `words` starts with the command's name. A later option overrides an earlier one, except that
/// architectures add up.
Result<Options> parseOptions(std::span<char *> words, std::span<const Flag> accepted);

/// A line of help for each flag.
std::string describeFlags(std::span<const Flag> flags);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_OPTIONS_H
