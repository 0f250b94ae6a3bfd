// Stacks to run GPU threads on, and the switch between them.

#ifndef OPWELD_RUNTIME_CUDA_SIM_FIBER_H
#define OPWELD_RUNTIME_CUDA_SIM_FIBER_H

#include <cstddef>
#include <cstdint>

namespace opweld::cuda::sim {

/// A suspended fiber is its stack pointer.
using Fiber = void *;

/// Suspends the running code into `from` and resumes `to`.
void switchFiber(Fiber *from, Fiber to) asm("opweldSwitchFiber");

/// Only the pages in use take memory. An unmapped page lies below each stack.
class FiberStacks {
public:
  FiberStacks() = default;
  FiberStacks(const FiberStacks &) = delete;
  FiberStacks &operator=(const FiberStacks &) = delete;
  ~FiberStacks();

  /// False if the address space has run out.
  [[nodiscard]] bool reserve(size_t stacks, size_t bytesEach);
  /// A fiber that will call `entry(argument)` on stack `number`. `entry` must not return.
  Fiber start(size_t number, void (*entry)(void *), void *argument) const;

private:
  void release();

  std::byte *memory = nullptr;
  size_t count = 0;
  size_t stride = 0;
};

} // namespace opweld::cuda::sim

#endif // OPWELD_RUNTIME_CUDA_SIM_FIBER_H
