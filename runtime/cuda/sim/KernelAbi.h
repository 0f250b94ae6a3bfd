// What a GPU kernel that was compiled for the host and the simulator know of each other.

#ifndef OPWELD_RUNTIME_CUDA_SIM_KERNELABI_H
#define OPWELD_RUNTIME_CUDA_SIM_KERNELABI_H

#include <cstddef>
#include <cstdint>

namespace opweld::cuda::sim {

constexpr uint32_t kWarpSize = 32;

/// The address space that an instruction names. `Generic` may reach either.
enum class Space : uint8_t { Generic, Global, Shared };

/// One load, store or atomic instruction. It is passed as a 64-bit integer.
struct Access {
  uint16_t bytes = 0;
  /// What the instruction promises, and the GPU's back end relies on.
  uint16_t alignment = 1;
  Space space = Space::Generic;
  uint8_t isStore : 1 = false;
  /// An atomic that changes memory is a store too.
  uint8_t isAtomic : 1 = false;
  /// What it reads decides the kernel's later accesses. Only code for counting says so.
  uint8_t steers : 1 = false;
  uint8_t unused : 5 = 0;
  /// Tells the kernel's instructions apart, modulo 2^16.
  uint16_t site = 0;
};
static_assert(sizeof(Access) == 8);

/// An instruction at which threads wait for each other.
enum class Collective : uint8_t {
  BlockBarrier,
  WarpBarrier,
  ShuffleUp,
  ShuffleDown,
  ShuffleButterfly,
  ShuffleIndex,
  VoteAll,
  VoteAny,
  VoteUniform,
  VoteBallot,
  MatchAny,
  ReduceAdd,
  ReduceMin,
  ReduceMax,
  ReduceUnsignedMin,
  ReduceUnsignedMax,
  ReduceAnd,
  ReduceOr,
  ReduceXor,
};

/// How far a thread has come. Only code for counting keeps it up.
struct Progress {
  int64_t instructions = 0;
  /// How often, one after another, it has had to wait for global memory.
  int64_t waits = 0;
};

/// A kernel's only argument. Each call of the kernel is one GPU thread.
struct ThreadState {
  uint32_t thread = 0;
  uint32_t threads = 0;
  uint32_t block = 0;
  uint32_t blocks = 0;
  const void *arguments = nullptr;
  std::byte *shared = nullptr;

  /// Precedes each access to global or shared memory, and returns only if it is allowed.
  void (*checkAccess)(ThreadState *state, uint64_t address, uint64_t access) = nullptr;
  /// The same for a local array or a constant table of `objectBytes`.
  void (*checkOffset)(ThreadState *state, uint64_t offset, uint64_t access,
                      uint64_t objectBytes) = nullptr;
  /// `instruction` is a `Collective` in its low byte and a site above it. The other operands are
  /// those of `shfl.sync`, and the rest use the first few.
  uint32_t (*meet)(ThreadState *state, uint32_t instruction, uint32_t mask, uint32_t value,
                   uint32_t lane, uint32_t clamp) = nullptr;

  uint32_t dynamicSharedBytes = 0;
  Progress *progress = nullptr;
};

using HostKernel = void (*)(ThreadState *state);

/// Its place from `ThreadState::shared`, which is on a `kSharedAlignment` boundary.
struct SharedArray {
  uint32_t offset = 0;
  uint32_t bytes = 0;
};
constexpr uint32_t kSharedAlignment = 1024;

/// Lies just before a kernel's first instruction, and its `SharedArray`s just before that.
struct KernelFacts {
  static constexpr uint32_t kVersion = 1;

  uint32_t argumentBytes = 0;
  /// An upper bound on the kernel's own frame.
  uint32_t stackBytes = 0;
  /// 0 if it has no `Collective`.
  uint32_t collectives = 0;
  /// The block sizes that its launch bounds allow.
  uint32_t minThreads = 1;
  uint32_t maxThreads = UINT32_MAX;
  uint32_t sharedArrays = 0;
  /// Where dynamic shared memory starts, after all the arrays.
  uint32_t dynamicOffset = 0;
  /// A power of two that divides the size and address of every access to shared memory.
  uint32_t sharedGranule = 1;
  uint32_t version = kVersion;
};

} // namespace opweld::cuda::sim

#endif // OPWELD_RUNTIME_CUDA_SIM_KERNELABI_H
