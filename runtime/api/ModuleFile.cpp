#include "runtime/api/ModuleFile.h"

#include "runtime/FileLimit.h"
#include "runtime/ModuleFormat.h"
#include "runtime/weights/Spool.h"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace opweld::api {
namespace {

struct Close {
  void operator()(FILE *file) const { std::fclose(file); }
};
using File = std::unique_ptr<FILE, Close>;

Error cannot(const char *action, int code = errno) {
  return {std::string("cannot ") + action + ": " + std::generic_category().message(code),
          Error::Kind::Io};
}

/// So much of a module may be in memory for the sake of copying it.
constexpr size_t kPieceBytes = 8 << 20;

bool writeAndClose(File file, const SharedBytes &bytes) {
  for (size_t offset = 0; file && offset < bytes.view().size(); offset += kPieceBytes) {
    std::string_view piece = bytes.view().substr(offset, kPieceBytes);
    if (std::fwrite(piece.data(), 1, piece.size(), file.get()) != piece.size())
      return false;
    bytes.release(offset, kPieceBytes);
  }
  return file && std::fclose(file.release()) == 0;
}

/// Unlike `mkstemp`, this leaves the permissions to the umask, which no thread can read safely.
File createIn(const std::filesystem::path &folder, std::string &path) {
  static constinit std::atomic<unsigned> serial = 0;
  File file;
  do {
    path = folder / (".opweld-" + std::to_string(getpid()) + "-" + std::to_string(++serial));
    file.reset(std::fopen(path.c_str(), "wbxe"));
  } while (!file && errno == EEXIST);
  return file;
}

} // namespace

Result<SharedBytes> readModuleFile(const char *path) {
  constexpr size_t kBlockBytes = 1 << 16;
  File file(std::fopen(path, "rbe"));
  if (!file)
    return cannot("read");
  Error tooLong{kFileTooLong, Error::Kind::Unsupported};
  struct stat facts{};
  size_t size =
      fstat(fileno(file.get()), &facts) == 0 && S_ISREG(facts.st_mode) ? facts.st_size : 0;
  std::string bytes;
  do {
    size_t start = bytes.size();
    if (start > kMaxFileBytes)
      return tooLong;
    bytes.resize(start + kBlockBytes);
    bytes.resize(start + std::fread(&bytes[start], 1, kBlockBytes, file.get()));
    if (std::ferror(file.get()))
      return cannot("read");
    if (start == 0 && hasWeights(bytes, size))
      return SharedBytes::map(fileno(file.get()), size);
    if (size > kMaxFileBytes)
      return tooLong;
  } while (!std::feof(file.get()) && looksLikeModule(bytes));
  return copyModule(bytes);
}

Result<SharedBytes> copyModule(std::string_view bytes) {
  if (Spool spool;
      bytes.size() > kPieceBytes && hasWeights(bytes, bytes.size()) && spool.append(bytes))
    return spool.map();
  return SharedBytes::copyOf(bytes);
}

Status writeModuleFile(const char *path, const SharedBytes &bytes) {
  struct stat older{};
  bool exists = stat(path, &older) == 0;
  if (exists && !S_ISREG(older.st_mode))
    return writeAndClose(File(std::fopen(path, "wbe")), bytes) ? Status(Success{})
                                                               : cannot("write");
  if (exists && access(path, W_OK) != 0)
    return cannot("write");
  std::error_code error;
  std::filesystem::path target = std::filesystem::weakly_canonical(path, error);
  if (error)
    return cannot("write", error.value());
  std::string temporary;
  File file = createIn(target.parent_path(), temporary);
  if (!file)
    return cannot("write");
  if (exists)
    fchmod(fileno(file.get()), older.st_mode & ACCESSPERMS);
  if (writeAndClose(std::move(file), bytes) && rename(temporary.c_str(), target.c_str()) == 0)
    return Success{};
  int code = errno;
  unlink(temporary.c_str());
  return cannot("write", code);
}

} // namespace opweld::api
