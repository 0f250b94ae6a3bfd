// A file without a name, for weights that have no file yet. Mapped from there, they take the
// process's memory only while they are read.

#ifndef OPWELD_RUNTIME_WEIGHTS_SPOOL_H
#define OPWELD_RUNTIME_WEIGHTS_SPOOL_H

#include "runtime/weights/SharedBytes.h"

namespace opweld {

/// Bytes are only ever appended, so a copy stays valid while the original grows. Only one of the
/// two may grow.
class Spool {
public:
  /// The file lies in `TMPDIR` or /tmp, and moves to memory if that fails. After an error, the
  /// contents are as before.
  Status append(std::string_view bytes, size_t zerosBefore = 0);

  size_t size() const { return length; }
  /// -1 while it is empty.
  int descriptor() const { return file ? file->descriptor : -1; }
  /// All of it, after `head`.
  Result<SharedBytes> map(std::string_view head = {}) const;

private:
  struct File {
    explicit File(bool inMemory);
    ~File();
    File(const File &) = delete;
    File &operator=(const File &) = delete;

    int descriptor = -1;
    /// The child of a `fork` must not write to its parent's file.
    int process;
  };

  bool moveTo(bool inMemory);

  std::shared_ptr<const File> file;
  size_t length = 0;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_WEIGHTS_SPOOL_H
