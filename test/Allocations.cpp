#include "test/Allocations.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace opweld::test {

constinit thread_local int64_t allocations = 0;
constinit thread_local int64_t failingAllocation = -1;

} // namespace opweld::test

// ASan has its own of each form, so all that share a `delete` are replaced together.
void *operator new(size_t bytes, const std::nothrow_t & /*tag*/) noexcept {
  using namespace opweld::test;
  return allocations++ == failingAllocation ? nullptr : std::malloc(std::max<size_t>(bytes, 1));
}
void *operator new(size_t bytes) {
  void *memory = operator new(bytes, std::nothrow);
  if (!memory)
    throw std::bad_alloc();
  return memory;
}
void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void *memory, const std::nothrow_t & /*tag*/) noexcept { std::free(memory); }
