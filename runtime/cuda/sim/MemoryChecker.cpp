#include "runtime/cuda/sim/MemoryChecker.h"

#include <algorithm>
#include <cstring>

namespace opweld::cuda::sim {
namespace {

std::string describe(Access access) {
  return std::string(access.isStore ? "a store" : "a load") + " of " +
         std::to_string(access.bytes) + (access.bytes == 1 ? " byte" : " bytes");
}

std::string describePlace(uint64_t offset, const std::string &object, uint64_t objectBytes) {
  return " at offset " + std::to_string(static_cast<int64_t>(offset)) + " of " + object + " (" +
         std::to_string(objectBytes) + " bytes) ";
}

uint64_t distance(const Extent &extent, uint64_t address) {
  if (address < extent.begin)
    return extent.begin - address;
  uint64_t offset = address - extent.begin;
  return offset < extent.bytes ? 0 : offset - extent.bytes + 1;
}

} // namespace

MemoryChecker::MemoryChecker(const Grid &grid)
    : sharedBytes(grid.kernel.facts.dynamicOffset + grid.dynamicSharedBytes),
      storage(sharedBytes + kSharedAlignment), buffers(grid.buffers.begin(), grid.buffers.end()),
      detector(sharedBytes, grid.kernel.facts.sharedGranule, grid.threads) {
  shared = storage.data() + -reinterpret_cast<uintptr_t>(storage.data()) % kSharedAlignment;
  auto start = reinterpret_cast<uintptr_t>(shared);
  for (SharedArray array : grid.kernel.sharedArrays)
    sharedArrays.push_back({start + array.offset, array.bytes, true});
  if (grid.dynamicSharedBytes != 0 || sharedArrays.empty())
    sharedArrays.push_back(
        {start + grid.kernel.facts.dynamicOffset, grid.dynamicSharedBytes, true});
  buffers.push_back({reinterpret_cast<uintptr_t>(grid.arguments), grid.kernel.facts.argumentBytes});
  lastBuffer.fill(buffers.data());
}

void MemoryChecker::startBlock() {
  std::memset(shared, kPoison, sharedBytes);
  detector.passBlockBarrier();
}

bool MemoryChecker::isForShared(uint64_t address, Access access) const {
  return access.space == Space::Shared ||
         (access.space == Space::Generic &&
          address - reinterpret_cast<uintptr_t>(shared) < sharedBytes);
}

bool MemoryChecker::allowsAfterSearch(uint32_t thread, uint64_t address, Access access,
                                      const Extent *&last) {
  if (!isAligned(address, access))
    return refuse(Code::MisalignedAddress, address, access,
                  "is not aligned to " + std::to_string(access.alignment) + " bytes");
  if (isForShared(address, access))
    return allowsShared(thread, address, access);
  for (const Extent &buffer : buffers)
    if (permits(buffer, address, access)) {
      last = &buffer;
      return true;
    }
  bool isInside = std::ranges::any_of(
      buffers, [&](const Extent &buffer) { return covers(buffer, address, access); });
  return refuse(Code::IllegalAddress, address, access,
                isInside ? "writes to read-only memory" : "is out of bounds");
}

bool MemoryChecker::allowsShared(uint32_t thread, uint64_t address, Access access) {
  if (std::ranges::none_of(sharedArrays,
                           [&](const Extent &array) { return covers(array, address, access); }))
    return refuse(Code::IllegalAddress, address, access, "is out of bounds");
  std::optional<RaceDetector::Conflict> conflict =
      detector.record(thread, address - reinterpret_cast<uintptr_t>(shared), access);
  return !conflict ||
         refuse(Code::LaunchFailed, address, access,
                std::string("races with a ") + (conflict->wasStore ? "store" : "load") +
                    " by thread " + std::to_string(conflict->thread) +
                    ", with no barrier between them");
}

bool MemoryChecker::allowsOffset(uint64_t offset, Access access, uint64_t objectBytes) {
  if (covers({0, objectBytes}, offset, access))
    return true;
  refusal = {Code::IllegalAddress,
             describe(access) + describePlace(offset, "a local or constant array", objectBytes) +
                 "is out of bounds"};
  return false;
}

bool MemoryChecker::refuse(Code code, uint64_t address, Access access, const std::string &why) {
  bool isShared = isForShared(address, access);
  const std::vector<Extent> &extents = isShared ? sharedArrays : buffers;
  const Extent &nearest = *std::ranges::min_element(
      extents, {}, [&](const Extent &extent) { return distance(extent, address); });
  std::string name =
      (isShared ? "shared array " : "buffer ") + std::to_string(&nearest - extents.data());
  if (&nearest == &buffers.back())
    name = "the arguments";
  refusal = {code,
             describe(access) + describePlace(address - nearest.begin, name, nearest.bytes) + why};
  return false;
}

} // namespace opweld::cuda::sim
