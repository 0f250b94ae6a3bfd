#include "tools/opweld/Files.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <fmt/format.h>
#include <optional>
#include <sys/stat.h>
#include <unistd.h>

namespace opweld::cli {
namespace {

namespace fs = std::filesystem;

Error systemError(std::string_view path, std::string_view action, int code = errno) {
  return {fmt::format("{}: cannot {}: {}", path, action, std::generic_category().message(code)),
          OPWELD_IO};
}

Result<std::string> readAll(int descriptor, const std::string &name, LengthRule rule) try {
  struct stat facts{};
  bool hasSize = fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode);
  size_t size = hasSize ? facts.st_size : 0;
  std::string bytes;
  std::optional<LengthLimit> limit;
  std::array<char, 1 << 16> block;
  while (ssize_t count = read(descriptor, block.data(), block.size())) {
    if (count < 0 && errno == EINTR)
      continue;
    if (count < 0)
      return systemError(name, "read");
    if (!limit && bytes.size() >= kStartBytes)
      limit = rule(bytes);
    if (limit && std::max(size, bytes.size() + count) > limit->bytes)
      return errorIn(name, limit->excess);
    if (limit && size > bytes.capacity())
      bytes.reserve(size);
    bytes.append(block.data(), count);
  }
  return bytes;
} catch (const std::bad_alloc &) {
  return errorIn(name, {"cannot read: out of memory", OPWELD_OUT_OF_MEMORY});
}

Status writeAll(int descriptor, std::string_view name, const std::vector<std::string_view> &parts) {
  for (std::string_view part : parts)
    while (!part.empty()) {
      ssize_t count = write(descriptor, part.data(), part.size());
      if (count >= 0)
        part.remove_prefix(count);
      else if (errno != EINTR)
        return systemError(name, "write");
    }
  return Success{};
}

Status writeAndClose(int descriptor, const OutputFile &file) {
  if (descriptor < 0)
    return systemError(file.path, "write");
  Status status = writeAll(descriptor, file.path, file.parts);
  if (close(descriptor) != 0 && status)
    return systemError(file.path, "write");
  return status;
}

/// Whether a new file must not take the place of what is at `path`.
bool isWrittenDirectly(const std::string &path) {
  struct stat facts{};
  return path == "-" || (stat(path.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode));
}

Status writeDirectly(const OutputFile &file) {
  if (file.path == "-")
    return writeAll(STDOUT_FILENO, "standard output", file.parts);
  return writeAndClose(open(file.path.c_str(), O_WRONLY | O_CLOEXEC), file);
}

/// Complete files under temporary names. Signals wait while it exists, so none is left behind.
class StagedFiles {
public:
  StagedFiles() {
    sigset_t stopping;
    sigemptyset(&stopping);
    for (int signal : {SIGINT, SIGTERM, SIGHUP})
      sigaddset(&stopping, signal);
    pthread_sigmask(SIG_BLOCK, &stopping, &savedSignals);
  }

  ~StagedFiles() {
    for (const Move &move : moves)
      unlink(move.from.c_str());
    pthread_sigmask(SIG_SETMASK, &savedSignals, nullptr);
  }

  StagedFiles(const StagedFiles &) = delete;
  StagedFiles &operator=(const StagedFiles &) = delete;

  /// A symbolic link to a file stays one, and a file that is replaced keeps its permissions.
  Status add(const OutputFile &file) {
    std::error_code error;
    fs::path target = fs::weakly_canonical(file.path, error);
    if (error)
      return systemError(file.path, "write", error.value());
    if (access(target.c_str(), W_OK) != 0 && errno != ENOENT)
      return systemError(file.path, "write");
    std::string temporary = target.parent_path() / ".opweld-XXXXXX";
    int descriptor = mkstemp(temporary.data());
    if (descriptor >= 0) {
      moves.push_back({temporary, target});
      fchmod(descriptor, permissionsFor(target));
    }
    return writeAndClose(descriptor, file);
  }

  Status commit() {
    for (; !moves.empty(); moves.pop_back())
      if (rename(moves.back().from.c_str(), moves.back().to.c_str()) != 0)
        return systemError(moves.back().to, "write");
    return Success{};
  }

private:
  struct Move {
    std::string from, to;
  };

  static mode_t permissionsFor(const fs::path &target) {
    if (struct stat facts{}; stat(target.c_str(), &facts) == 0)
      return facts.st_mode & ACCESSPERMS;
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
  }

  std::vector<Move> moves;
  sigset_t savedSignals{};
};

std::vector<std::string_view> asLine(std::string_view text) {
  return {text, text.ends_with('\n') ? "" : "\n"};
}

} // namespace

std::string displayName(const std::string &path) { return path == "-" ? "<stdin>" : path; }

std::string escaped(std::string_view text) {
  std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

Error errorIn(std::string_view name, const Error &error) {
  return {fmt::format("{}: {}", name, error.message), error.status};
}

LengthLimit graphLimit(std::string_view /*start*/) {
  return {OPWELD_MAX_FILE_BYTES,
          {fmt::format("it is longer than {} GiB, the limit for a graph or a module",
                       OPWELD_MAX_FILE_BYTES >> 30),
           OPWELD_UNSUPPORTED}};
}

Result<std::string> readFile(const std::string &path, LengthRule rule) {
  if (path == "-")
    return readAll(STDIN_FILENO, displayName(path), rule);
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return systemError(path, "read");
  Result<std::string> bytes = readAll(descriptor, path, rule);
  close(descriptor);
  return bytes;
}

Status writeFiles(std::span<const OutputFile> files) {
  // These come first, since a pipe may block for as long as its reader likes.
  for (const OutputFile &file : files)
    if (isWrittenDirectly(file.path))
      if (Status status = writeDirectly(file); !status)
        return status;
  StagedFiles staged;
  for (const OutputFile &file : files)
    if (!isWrittenDirectly(file.path))
      if (Status status = staged.add(file); !status)
        return status;
  return staged.commit();
}

Status writeFilesIn(const std::string &folder, std::vector<OutputFile> files) {
  std::error_code error;
  std::vector<fs::path> missing;
  for (fs::path path = folder; path.has_relative_path() && !fs::exists(path, error);
       path = path.parent_path())
    missing.push_back(path);
  for (OutputFile &file : files)
    file.path = fs::path(folder) / file.path;
  fs::create_directories(folder, error);
  Status status =
      error ? systemError(folder, "create the folder", error.value()) : writeFiles(files);
  if (!status)
    for (const fs::path &path : missing)
      rmdir(path.c_str());
  return status;
}

Status printText(std::string_view text) { return writeDirectly({"-", asLine(text)}); }

void printError(const Error &error) {
  // There is nowhere left to report a failure of this.
  (void)writeAll(STDERR_FILENO, "", asLine(error.message));
}

void showProgress(std::string_view text) {
  if (isatty(STDERR_FILENO) != 0)
    (void)writeAll(STDERR_FILENO, "", {"\r\x1b[K", text});
}

} // namespace opweld::cli
