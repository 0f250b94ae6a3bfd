// The cache's files. Any number of threads and processes may use one folder, without locks.

#ifndef OPWELD_COMPILER_CACHE_FOLDER_H
#define OPWELD_COMPILER_CACHE_FOLDER_H

#include "runtime/Result.h"

#include <optional>
#include <string_view>

namespace opweld::cache {

/// A failure of the file system is never reported: it only makes a later `read` find nothing.
class Folder {
public:
  /// From `CompileOptions::cache` and the environment. Nothing if the cache is off.
  static Result<std::optional<Folder>> choose(const std::string &option);

  Folder(std::string path, int64_t limitBytes) : path(std::move(path)), limitBytes(limitBytes) {}

  /// `hash` is 64 hexadecimal digits. The bytes may be damaged, but only this user wrote them.
  std::optional<std::string> read(const std::string &hash) const;
  void write(const std::string &hash, std::string_view bytes) const;

private:
  /// Makes room by removing the entries that were used longest ago. Returns the blocks left.
  int64_t trim(const std::string &newest) const;

  std::string path;
  int64_t limitBytes;
};

} // namespace opweld::cache

#endif // OPWELD_COMPILER_CACHE_FOLDER_H
