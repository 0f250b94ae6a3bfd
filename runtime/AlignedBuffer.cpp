#include "runtime/AlignedBuffer.h"

#include "runtime/ModuleImage.h"

#include <algorithm>
#include <sys/mman.h>

namespace opweld {

bool AlignedBuffer::allocate(int64_t bytes) {
  constexpr int64_t kHugePage = 2 << 20;
  // Large arrays tend to start near the start of a page. A store that is a little ahead of a load,
  // modulo a page, makes it wait, which can double the time of a long chain of arithmetic.
  constexpr int64_t kPage = 4096;
  size_t alignment = bytes >= kHugePage ? kHugePage : bytes >= kPage ? kPage : kBufferAlignment;
  size_t rounded = (std::max<size_t>(bytes, 1) + alignment - 1) / alignment * alignment;
  memory.reset();
  memory.reset(static_cast<std::byte *>(std::aligned_alloc(alignment, rounded)));
  capacity = memory ? static_cast<int64_t>(rounded) : -1;
  if (memory && alignment == kHugePage)
    madvise(memory.get(), rounded, MADV_HUGEPAGE);
  return memory != nullptr;
}

} // namespace opweld
