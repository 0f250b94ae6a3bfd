// The command line's options.

#ifndef OPWELD_TOOLS_OPWELD_OPTIONS_H
#define OPWELD_TOOLS_OPWELD_OPTIONS_H

#include "opweld/opweld.hpp"

#include <optional>
#include <span>

namespace opweld::cli {

enum class Flag : uint8_t {
  Output,
  Emit,
  Origins,
  Json,
  Svg,
  Dot,
  Names,
  Markdown,
  Run,
  Sizes,
  Kernels,
  Threads,
  Target,
  Arch,
  NoFuse,
  Ops,
  Help
};

struct Options {
  std::vector<std::string> operands;
  std::optional<std::string> output;
  /// A stage that is text.
  std::optional<opweld_stage> emit;
  bool emitsObject = false;
  std::optional<std::string> svg;
  std::optional<std::string> dot;
  bool json = false;
  bool names = false;
  bool markdown = false;
  bool run = false;
  bool kernels = false;
  /// The values of the first symbols.
  std::vector<int64_t> sizes;
  /// 0 is the runtime's default.
  int threads = 0;
  std::vector<std::string> opFiles;
  /// Parsing leaves its `ops` empty.
  CompileOptions compile;
  bool namesTarget = false;
  bool help = false;
};

/// `words` starts with the command's name. A later option overrides an earlier one, except that
/// architectures and files of ops add up.
Result<Options> parseOptions(std::span<char *> words, std::span<const Flag> accepted);

/// A line of help for each flag.
std::string describeFlags(std::span<const Flag> flags);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_OPTIONS_H
