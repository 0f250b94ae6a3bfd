// The GPU that counts are for: an H100.

#ifndef OPWELD_COMPILER_EXPLAIN_COUNT_DEVICE_H
#define OPWELD_COMPILER_EXPLAIN_COUNT_DEVICE_H

#include <algorithm>
#include <cstdint>

namespace opweld::count {

constexpr int64_t kSectorBytes = 32;
constexpr int64_t kBanks = 32;
constexpr int64_t kBankBytes = 4;
/// The most that a thread moves in one instruction.
constexpr int64_t kWidestAccess = 16;

constexpr int64_t kMultiprocessors = 132;
/// Two thirds of its L2 cache, which keeps some lines twice. All its L1 caches hold about as much.
constexpr int64_t kCacheBytes = 32 << 20;

/// How many blocks run at once, if their registers allow it.
constexpr int64_t residentBlocks(int64_t threads, int64_t sharedBytes) {
  constexpr int64_t kMaxBlocks = 32;
  constexpr int64_t kMaxThreads = 2048;
  constexpr int64_t kSharedBytes = 228 << 10;
  constexpr int64_t kReservedBytes = 1 << 10;
  int64_t each = std::min(kMaxThreads / threads, kSharedBytes / (sharedBytes + kReservedBytes));
  return kMultiprocessors * std::clamp<int64_t>(each, 1, kMaxBlocks);
}

} // namespace opweld::count

#endif // OPWELD_COMPILER_EXPLAIN_COUNT_DEVICE_H
