#include "tools/opweld/FrontDoors.h"

#include "tools/opweld/Files.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fmt/format.h>
#include <regex>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace opweld::cli {
namespace {

/// As in python/opweld/_translate.py.
enum ExitStatus : uint8_t { Translated = 0, Invalid = 3, Unsupported = 4 };

Error systemError(std::string_view action, int code = errno) {
  return {fmt::format("cannot {}: {}", action, std::generic_category().message(code)), OPWELD_IO};
}

using File = std::shared_ptr<std::FILE>;

/// It has no name, so it goes when it is closed.
Result<File> temporaryFile(std::string_view bytes) {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "opweld-XXXXXX";
  int descriptor = error ? -1 : mkstemp(name.data());
  if (descriptor < 0)
    return systemError("make a temporary file", error ? error.value() : errno);
  unlink(name.c_str());
  File file(fdopen(descriptor, "w+"), std::fclose);
  if (std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0)
    return systemError("write a temporary file");
  return file;
}

Result<Translation> mapWhole(const File &file) {
  size_t size = lseek(fileno(file.get()), 0, SEEK_END);
  void *start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (start == MAP_FAILED)
    return systemError("map a temporary file");
  return Translation{{static_cast<char *>(start), size},
                     {start, [size](void *pages) { munmap(pages, size); }}};
}

/// Gives the status of `waitpid`.
Result<int> runProgram(std::vector<const char *> words, const File &input, const File &output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(input.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(output.get()), STDOUT_FILENO);
  words.push_back(nullptr);
  pid_t child = 0;
  int code =
      posix_spawnp(&child, words[0], &actions, nullptr, const_cast<char **>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (code != 0 || waitpid(child, &status, 0) != child)
    return systemError(fmt::format("run {}", words[0]), code != 0 ? code : errno);
  return status;
}

/// Whether a line defines a value by such an op. A comment or a string that names one does not
/// count.
bool hasStableHloOp(std::string_view text) {
  static const std::regex definition(R"(\s*%[^="/]*=\s*"?(stable|c)hlo\.)");
  constexpr size_t kMaxStart = 1000;
  for (size_t at = text.find("hlo."); at != std::string_view::npos;
       at = text.find("hlo.", at + 1)) {
    std::string_view before =
        text.substr(at - std::min(at, kMaxStart), std::min(at, kMaxStart) + 4);
    before.remove_prefix(before.rfind('\n') + 1);
    if (std::regex_match(before.begin(), before.end(), definition))
      return true;
  }
  return false;
}

} // namespace

bool isOnnx(const std::string &path, std::string_view start) {
  // A model starts with the tag of its IR version, a backspace, as no text does. The name counts
  // too, so that ONNX's reader gets to say what is wrong with a damaged one.
  return start.starts_with('\b') || std::filesystem::path(path).extension() == ".onnx";
}

bool isStableHlo(std::string_view bytes) {
  auto has = [&](std::string_view text) { return bytes.find(text) != std::string_view::npos; };
  return bytes.starts_with("ML\xEFR") ? has("stablehlo") || has("vhlo") : hasStableHloOp(bytes);
}

Result<Translation> translate(Format format, const std::string &path,
                              std::optional<std::string_view> bytes) {
  std::string name = displayName(path);
  const char *door = format == Format::Onnx ? "onnx" : "jax";
  const char *python = std::getenv("OPWELD_PYTHON");
  if (!python || *python == '\0')
    return errorIn(name, {fmt::format("{} is read by the Python package: use the command that `pip "
                                      "install 'opweld[{}]'` installs",
                                      format == Format::Onnx ? "ONNX" : "StableHLO", door),
                          OPWELD_UNSUPPORTED});
  Result<File> input = temporaryFile(bytes.value_or(""));
  Result<File> output = input ? temporaryFile("") : input;
  if (!output)
    return errorIn(name, output.error());
  // -P keeps the current folder, which may be a download's, off Python's path.
  std::vector<const char *> words = {python, "-P", "-m", "opweld._translate", door, name.c_str()};
  if (!bytes)
    words.push_back(path.c_str());
  Result<int> status = runProgram(words, *input, *output);
  if (!status)
    return errorIn(name, status.error());
  int code = WIFEXITED(*status) ? WEXITSTATUS(*status) : -1;
  if (code != Translated && code != Invalid && code != Unsupported)
    return errorIn(name, {fmt::format("{} failed while reading it", python), OPWELD_INTERNAL});
  Result<Translation> printed = mapWhole(*output);
  if (!printed)
    return errorIn(name, printed.error());
  if (code == Translated)
    return printed;
  return Error{std::string(printed->bytes), code == Invalid ? OPWELD_INVALID : OPWELD_UNSUPPORTED};
}

} // namespace opweld::cli
