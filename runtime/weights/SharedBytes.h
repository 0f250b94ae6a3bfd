// Read-only bytes, on the heap or mapped from a file.

#ifndef OPWELD_RUNTIME_WEIGHTS_SHAREDBYTES_H
#define OPWELD_RUNTIME_WEIGHTS_SHAREDBYTES_H

#include "runtime/Result.h"

#include <memory>
#include <string_view>

namespace opweld {

/// Copies share the bytes, which last as long as any of them.
class SharedBytes {
public:
  SharedBytes() = default;
  /// The caller keeps them alive.
  static SharedBytes borrow(std::string_view bytes);
  /// On a `kBufferAlignment` boundary.
  static Result<SharedBytes> copyOf(std::string_view bytes);
  /// A copy of `head`, and right after it the first `bytes` of a file, which may then be closed.
  static Result<SharedBytes> map(int descriptor, size_t bytes, std::string_view head = {});

  std::string_view view() const { return contents; }
  SharedBytes last(size_t bytes) const;

  /// Takes the mapped pages around this part out of the process's memory. They are mapped again
  /// when they are next read, so it is safe at any time.
  void release(size_t offset = 0, size_t bytes = std::string_view::npos) const;

private:
  std::string_view contents;
  std::shared_ptr<const void> owner;
  /// Where the file's pages start, or null.
  const char *mapped = nullptr;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_WEIGHTS_SHAREDBYTES_H
