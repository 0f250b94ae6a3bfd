// `swapcontext` would do, but it makes a system call for the signal mask at every switch.

#include "runtime/cuda/sim/Fiber.h"

#include <algorithm>
#include <new>
#include <sys/mman.h>
#include <unistd.h>

namespace opweld::cuda::sim {

extern "C" [[gnu::visibility("hidden")]] void opweldCallFiberEntry();

namespace {

constexpr size_t kLineBytes = 64;

// `SavedRegisters` is what `switchFiber` pops: the registers that a callee preserves, and where to
// go on. A new fiber goes on in `opweldCallFiberEntry`.

#ifdef __x86_64__

struct SavedRegisters {
  uint64_t r15 = 0, r14 = 0;
  void (*entry)(void *) = nullptr; // r13
  void *argument = nullptr;        // r12
  uint64_t rbx = 0, rbp = 0;
  void (*next)() = opweldCallFiberEntry;
};

asm(R"(
  .pushsection .text
  .globl opweldSwitchFiber
  .hidden opweldSwitchFiber
opweldSwitchFiber:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi); mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
opweldCallFiberEntry:
  mov %r12, %rdi; call *%r13; ud2
  .popsection
)");

#else

struct SavedRegisters {
  void (*entry)(void *) = nullptr; // x19
  void *argument = nullptr;        // x20
  uint64_t x21ToX29[9] = {};
  void (*next)() = opweldCallFiberEntry;
  double d8ToD15[8] = {};
};

asm(R"(
  .pushsection .text
  .balign 4
  .globl opweldSwitchFiber
  .hidden opweldSwitchFiber
opweldSwitchFiber:
  stp x19, x20, [sp, #-160]!; stp x21, x22, [sp, #16]; stp x23, x24, [sp, #32]
  stp x25, x26, [sp, #48]; stp x27, x28, [sp, #64]; stp x29, x30, [sp, #80]
  stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]
  mov x2, sp; str x2, [x0]; mov sp, x1
  ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]
  ldp x25, x26, [sp, #48]; ldp x27, x28, [sp, #64]; ldp x29, x30, [sp, #80]
  ldp x21, x22, [sp, #16]; ldp x23, x24, [sp, #32]; ldp x19, x20, [sp], #160
  ret
opweldCallFiberEntry:
  mov x0, x20; blr x19; brk #0
  .popsection
)");

#endif

} // namespace

FiberStacks::~FiberStacks() { release(); }

void FiberStacks::release() {
  if (memory)
    munmap(memory, count * stride);
  memory = nullptr;
  count = stride = 0;
}

bool FiberStacks::reserve(size_t stacks, size_t bytesEach) {
  const size_t pageBytes = sysconf(_SC_PAGESIZE);
  // Rounding up, the guard, and room to stagger the tops.
  size_t wanted = std::max(stride, (bytesEach / pageBytes + 3) * pageBytes);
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
    if (mprotect(memory + i * stride, pageBytes, PROT_NONE) != 0) {
      release();
      return false;
    }
  return true;
}

Fiber FiberStacks::start(size_t number, void (*entry)(void *), void *argument) const {
  // Tops at the same place in their pages would all compete for the same cache sets.
  std::byte *top = memory + (number + 1) * stride - number % kLineBytes * kLineBytes;
  return new (top - sizeof(SavedRegisters)) SavedRegisters{.entry = entry, .argument = argument};
}

} // namespace opweld::cuda::sim
