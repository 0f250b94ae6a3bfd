// The pool of workspaces and scratch memory. They are kept from one launch to the next, since the
// first touch of fresh pages takes longer than a kernel.

#ifndef OPWELD_RUNTIME_CPU_POOLEDBUFFER_H
#define OPWELD_RUNTIME_CPU_POOLEDBUFFER_H

#include "runtime/AlignedBuffer.h"
#include "runtime/ModuleImage.h"

namespace opweld {

/// The most that is kept, for all threads and modules together.
constexpr int64_t kMaxPooledBytes = 256 << 20;

/// Lends memory for its own lifetime. Afterwards that is kept for the launches of any module, until
/// the bound pushes it out, or the module that it was allocated for goes, or its thread ends.
class PooledBuffer {
public:
  enum Use : uint8_t { Workspace, Scratch };
  struct Slot;

  PooledBuffer(Use use, int64_t bytes, const void *module) {
    if (bytes > 0)
      borrow(use, bytes, module);
  }
  ~PooledBuffer() {
    if (slot)
      giveBack();
  }
  PooledBuffer(const PooledBuffer &) = delete;
  PooledBuffer &operator=(const PooledBuffer &) = delete;

  /// On a `kBufferAlignment` boundary. Null if memory has run out.
  std::byte *data() const { return memory; }

  /// What another module's launch is using goes when that ends.
  static void freeAllOf(const void *module);

private:
  void borrow(Use use, int64_t bytes, const void *module);
  std::byte *allocate(int64_t bytes, const void *module);
  void giveBack();

  alignas(kBufferAlignment) static inline constinit std::byte noBytes{};

  std::byte *memory = &noBytes;
  Slot *slot = nullptr;
  /// Holds what the bound leaves no room for.
  AlignedBuffer unpooled;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_POOLEDBUFFER_H
