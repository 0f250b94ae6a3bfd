#include "runtime/cpu/WorkShares.h"

namespace opweld {
namespace {

/// Work is in bytes moved. On Zen 4, a copy within the cache takes 1.3 µs on one thread and 2.2 µs
/// on two at 128 kB, 2.3 and 2.5 µs at 256 kB, and 4.8 and 3.9 µs at 512 kB.
constexpr int64_t kMinWorkPerThread = 128 << 10;
/// Taking a smaller piece from another thread costs more in cache misses than it evens out.
constexpr int64_t kMinWorkPerPiece = 128 << 10;
/// A share goes in halves, so this many pieces make at most nine ranges.
constexpr int64_t kMaxPiecesPerThread = 256;

/// (value · numerator + bias) / denominator, without overflow.
int64_t scale(int64_t value, int64_t numerator, int64_t denominator, int64_t bias = 0) {
  return static_cast<int64_t>((static_cast<__uint128_t>(value) * numerator + bias) / denominator);
}

} // namespace

int threadsFor(const BoundLaunch &launch, int limit) {
  int64_t threads = std::min<int64_t>({limit, launch.tasks, launch.work / kMinWorkPerThread});
  return static_cast<int>(std::max<int64_t>(threads, 1));
}

void WorkShares::reset(int64_t totalWork, int threadCount) {
  auto each = static_cast<uint32_t>(
      std::clamp<int64_t>(totalWork / threadCount / kMinWorkPerPiece, 1, kMaxPiecesPerThread));
  work = totalWork;
  pieces = int64_t{each} * threadCount;
  shares.resize(threadCount);
  for (uint32_t thread = 0; thread < shares.size(); ++thread)
    shares[thread].left = {thread * each, (thread + 1) * each};
}

std::optional<WorkShares::Pieces> WorkShares::takeHalf(Share &share, bool fromFront) {
  std::atomic_ref<Pieces> left(share.left);
  Pieces seen = left.load(std::memory_order_relaxed);
  while (seen.begin < seen.end) {
    uint32_t half = (seen.end - seen.begin + 1) / 2;
    uint32_t cut = fromFront ? seen.begin + half : seen.end - half;
    Pieces front{seen.begin, cut};
    Pieces back{cut, seen.end};
    if (left.compare_exchange_weak(seen, fromFront ? back : front, std::memory_order_relaxed))
      return fromFront ? front : back;
  }
  return std::nullopt;
}

std::optional<WorkRange> WorkShares::take(int thread) {
  for (size_t step = 0; step < shares.size(); ++step)
    if (std::optional<Pieces> taken = takeHalf(shares[(thread + step) % shares.size()], step == 0))
      return WorkRange{scale(taken->begin, work, pieces), scale(taken->end, work, pieces)};
  return std::nullopt;
}

int64_t tasksBefore(const BoundCall &call, int64_t position) {
  int64_t offset = position - call.workBefore;
  if (offset <= 0)
    return 0;
  return offset >= call.work ? call.tasks : scale(offset, call.tasks, call.work, call.work / 2);
}

} // namespace opweld
