#include "compiler/api/Graphviz.h"

#include "compiler/driver/Formatting.h"

#include <array>
#include <csignal>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <system_error>
#include <thread>
#include <unistd.h>

namespace opweld::api {
namespace {

/// One of the child's standard streams. Unlike a pipe it never blocks or raises SIGPIPE in the
/// caller's process, and unlike a temporary file it is never left behind.
class MemoryFile {
public:
  MemoryFile() = default;
  ~MemoryFile() { close(descriptor); }
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;

  std::string text() const {
    std::string bytes(lseek(descriptor, 0, SEEK_END), '\0');
    bytes.resize(std::max<ssize_t>(pread(descriptor, bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

  const int descriptor = memfd_create("opweld", MFD_CLOEXEC);
};

/// Standard input, output and error.
using Streams = std::array<MemoryFile, 3>;

Error cannotRun(int code) {
  std::string cause =
      code == ENOENT
          ? "it is not on the PATH. Install Graphviz, as with 'apt install graphviz', or "
            "take the picture as Graphviz text (--dot, or the format \"dot\")"
          : std::generic_category().message(code);
  return {"cannot run Graphviz's dot, which makes the SVG: " + cause, Error::Kind::Unavailable};
}

Result<pid_t> startDot(const Streams &streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int code = 0;
  for (int number = 0; number < std::ssize(streams) && code == 0; ++number)
    code = posix_spawn_file_actions_adddup2(&actions, streams[number].descriptor, number);
  std::array<const char *, 3> words = {"dot", "-Tsvg", nullptr};
  pid_t child = 0;
  if (code == 0)
    code =
        posix_spawnp(&child, "dot", &actions, nullptr, const_cast<char **>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  return code == 0 ? Result<pid_t>(child) : cannotRun(code);
}

} // namespace

Result<std::string> renderSvg(const std::string &dot, Interruption::Callback interrupted) {
  Streams streams;
  ssize_t written = pwrite(streams[STDIN_FILENO].descriptor, dot.data(), dot.size(), 0);
  if (written != std::ssize(dot))
    return cannotRun(written < 0 ? errno : EFBIG);
  Result<pid_t> child = startDot(streams);
  if (!child)
    return child.error();
  Interruption interruption(interrupted);
  while (waitpid(*child, nullptr, WNOHANG) == 0) {
    if (interruption.poll())
      kill(*child, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (interruption.isRequested())
    return Error{"interrupted", Error::Kind::Interrupted};
  // A caller that ignores SIGCHLD gets no exit status, so the output has to show success.
  std::string svg = streams[STDOUT_FILENO].text();
  if (svg.ends_with("</svg>\n"))
    return svg;
  std::string message = streams[STDERR_FILENO].text();
  return Error{"Graphviz's dot ended without a picture: " + printable(message.substr(0, 400)),
               Error::Kind::Unavailable};
}

} // namespace opweld::api
