// Whole files in and out.

#ifndef OPWELD_TOOLS_OPWELD_FILES_H
#define OPWELD_TOOLS_OPWELD_FILES_H

#include "opweld/opweld.hpp"

#include <span>
#include <string_view>
#include <vector>

namespace opweld::cli {

/// How messages name `path`, which is "-" for standard input.
std::string displayName(const std::string &path);

/// Text from a file with escapes as in a C string, so that it takes one line and steers no
/// terminal.
std::string escaped(std::string_view text);

/// The error, said of the file or thing called `name`.
Error errorIn(std::string_view name, const Error &error);

/// The most bytes that a file may have, and what is wrong with a longer one.
struct LengthLimit {
  size_t bytes = 0;
  Error excess;
};
constexpr size_t kStartBytes = 128 << 10;
/// Judges a file of more than `kStartBytes` by that many, before the rest is read.
using LengthRule = LengthLimit (*)(std::string_view start);
LengthLimit graphLimit(std::string_view start);

Result<std::string> readFile(const std::string &path, LengthRule rule = graphLimit);

struct OutputFile {
  /// "-" is standard output.
  std::string path;
  /// Written one after the other.
  std::vector<std::string_view> parts;
};

/// Writes each file beside its place, and moves them there only when all are complete. A device or
/// a pipe is written directly.
Status writeFiles(std::span<const OutputFile> files);

/// The same, after creating `folder`. A failure removes the folders that it created.
Status writeFilesIn(const std::string &folder, std::vector<OutputFile> files);

/// To standard output and standard error. Both end the line if the text does not.
Status printText(std::string_view text);
void printError(const Error &error);

/// Replaces the last line of standard error, if that is a terminal. Empty text clears it.
void showProgress(std::string_view text);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_FILES_H
