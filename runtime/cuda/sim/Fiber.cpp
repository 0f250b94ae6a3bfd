// `swapcontext` would do, but it makes a system call for the signal mask at every switch.

#include "runtime/cuda/sim/Fiber.h"

#include <algorithm>
#include <new>
#include <sys/mman.h>

namespace opweld::cuda::sim {
namespace {

constexpr size_t kPageBytes = 4096;
constexpr size_t kLineBytes = 64;

/// What `switchFiber` pops: the registers that a callee preserves on x86-64, then where to go on.
struct SavedRegisters {
  uint64_t r15 = 0, r14 = 0;
  void (*r13)(void *) = nullptr;
  void *r12 = nullptr;
  uint64_t rbx = 0, rbp = 0;
  void (*next)() = nullptr;
};

[[gnu::naked]] void callEntry() { asm("mov %r12, %rdi; call *%r13; ud2"); }

} // namespace

[[gnu::naked, gnu::noinline]] void switchFiber(Fiber * /*from*/, Fiber /*to*/) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
      "mov %rsp, (%rdi); mov %rsi, %rsp;"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

FiberStacks::~FiberStacks() { release(); }

void FiberStacks::release() {
  if (memory)
    munmap(memory, count * stride);
  memory = nullptr;
  count = stride = 0;
}

bool FiberStacks::reserve(size_t stacks, size_t bytesEach) {
  // Rounding up, the guard, and room to stagger the tops.
  size_t wanted = std::max(stride, (bytesEach / kPageBytes + 3) * kPageBytes);
  stacks = std::max(stacks, count);
  if (stacks == count && wanted == stride)
    return true;
  release();
  void *start = mmap(nullptr, stacks * wanted, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (start == MAP_FAILED)
    return false;
  memory = static_cast<std::byte *>(start);
  count = stacks;
  stride = wanted;
  for (size_t i = 0; i < count; ++i)
    if (mprotect(memory + i * stride, kPageBytes, PROT_NONE) != 0) {
      release();
      return false;
    }
  return true;
}

Fiber FiberStacks::start(size_t number, void (*entry)(void *), void *argument) const {
  // Tops at the same place in their pages would all compete for the same cache sets.
  std::byte *top = memory + (number + 1) * stride - number % kLineBytes * kLineBytes;
  return new (top - sizeof(SavedRegisters))
      SavedRegisters{.r13 = entry, .r12 = argument, .next = callEntry};
}

} // namespace opweld::cuda::sim
