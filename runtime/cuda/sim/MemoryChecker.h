// Judges each load and store of a grid, and owns its shared memory.

#ifndef OPWELD_RUNTIME_CUDA_SIM_MEMORYCHECKER_H
#define OPWELD_RUNTIME_CUDA_SIM_MEMORYCHECKER_H

#include "runtime/cuda/sim/Grid.h"
#include "runtime/cuda/sim/RaceDetector.h"

#include <array>

namespace opweld::cuda::sim {

class MemoryChecker {
public:
  explicit MemoryChecker(const Grid &grid);

  std::byte *sharedMemory() const { return shared; }
  RaceDetector &races() { return detector; }
  /// Poisons the shared memory and forgets who used it.
  void startBlock();

  /// If not, `fault` says why. An instruction mostly stays in one buffer, which is tried first.
  bool allows(uint32_t thread, uint64_t address, Access access) {
    const Extent *&last = lastBuffer[access.site % lastBuffer.size()];
    if (access.space != Space::Shared && isAligned(address, access) &&
        permits(*last, address, access))
      return true;
    return allowsAfterSearch(thread, address, access, last);
  }
  /// For an access into a local array or a constant table.
  bool allowsOffset(uint64_t offset, Access access, uint64_t objectBytes);
  const Fault &fault() const { return refusal; }
  bool isForShared(uint64_t address, Access access) const;

private:
  static bool isAligned(uint64_t address, Access access) {
    return (address & (access.alignment - 1U)) == 0;
  }
  static bool covers(const Extent &extent, uint64_t address, Access access) {
    uint64_t offset = address - extent.begin;
    return offset < extent.bytes && access.bytes <= extent.bytes - offset;
  }
  static bool permits(const Extent &extent, uint64_t address, Access access) {
    return covers(extent, address, access) && (extent.isWritable || !access.isStore);
  }

  bool allowsAfterSearch(uint32_t thread, uint64_t address, Access access, const Extent *&last);
  bool allowsShared(uint32_t thread, uint64_t address, Access access);
  [[gnu::cold]] bool refuse(Code code, uint64_t address, Access access, const std::string &why);

  uint32_t sharedBytes;
  std::vector<std::byte> storage;
  std::byte *shared = nullptr;
  /// The grid's buffers, then its arguments.
  std::vector<Extent> buffers;
  std::vector<Extent> sharedArrays;
  std::array<const Extent *, 256> lastBuffer;
  RaceDetector detector;
  Fault refusal;
};

} // namespace opweld::cuda::sim

#endif // OPWELD_RUNTIME_CUDA_SIM_MEMORYCHECKER_H
