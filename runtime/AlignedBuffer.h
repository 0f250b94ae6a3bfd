// Host memory for tensors, workspaces and scratch.

#ifndef OPWELD_RUNTIME_ALIGNEDBUFFER_H
#define OPWELD_RUNTIME_ALIGNEDBUFFER_H

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace opweld {

/// Uninitialised bytes on a `kBufferAlignment` boundary. A large buffer asks for huge pages.
class AlignedBuffer {
public:
  /// Makes room for `bytes`, and drops the contents if that takes new memory. False if there is
  /// not enough.
  [[nodiscard]] bool reserve(int64_t bytes) { return bytes <= capacity || allocate(bytes); }
  std::byte *data() const { return memory.get(); }
  /// At least what was reserved.
  int64_t size() const { return memory ? capacity : 0; }
  /// The caller then owes it a `std::free`.
  std::byte *release() && { return memory.release(); }

private:
  struct Free {
    void operator()(std::byte *pointer) const { std::free(pointer); }
  };
  bool allocate(int64_t bytes);

  std::unique_ptr<std::byte, Free> memory;
  /// Negative at first, so that an empty buffer gets an address too.
  int64_t capacity = -1;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_ALIGNEDBUFFER_H
