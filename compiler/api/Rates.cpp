#include "compiler/api/Rates.h"

#include "opweld/runtime.h"
#include "runtime/AlignedBuffer.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

namespace opweld::api {
namespace {

constexpr int kTrials = 5;
constexpr int64_t kSteps = 1 << 20;
constexpr int64_t kBufferBytes = 256 << 20;
/// One stream alone leaves the memory idle at each new page.
constexpr int kStreams = 4;

/// The best time of running `work(k)` for each k below `threads`, all at once.
template <typename Work>
double bestSeconds(int threads, int trials, Work work) {
  using Clock = std::chrono::steady_clock;
  auto task = [](void *context, int index) { (*static_cast<Work *>(context))(index); };
  auto best = Clock::duration::max();
  for (int trial = 0; trial < trials; ++trial) {
    Clock::time_point start = Clock::now();
    opweld_run_tasks(nullptr, threads, task, &work);
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double>(best).count();
}

#ifdef __x86_64__

/// Enough to hide the latency of two units.
constexpr int kChains = 12;

[[gnu::target("avx2,fma")]] void multiplyAdd256() {
  __m256 sums[kChains] = {};
  for (int64_t step = 0; step < kSteps; ++step)
#pragma GCC unroll kChains
    for (__m256 &sum : sums)
      asm volatile("vfmadd231ps %1, %1, %0" : "+x"(sum) : "x"(_mm256_set1_ps(1)));
}

[[gnu::target("avx512f")]] void multiplyAdd512() {
  __m512 sums[kChains] = {};
  for (int64_t step = 0; step < kSteps; ++step)
#pragma GCC unroll kChains
    for (__m512 &sum : sums)
      asm volatile("vfmadd231ps %1, %1, %0" : "+v"(sum) : "v"(_mm512_set1_ps(1)));
}

int widestLanes() { return __builtin_cpu_supports("avx512f") ? 16 : 8; }
void multiplyAdd(int lanes) { lanes == 16 ? multiplyAdd512() : multiplyAdd256(); }

#else

/// Enough to hide the latency of four units.
constexpr int kChains = 24;

int widestLanes() { return 4; }

void multiplyAdd(int /*lanes*/) {
  float32x4_t sums[kChains] = {};
  for (int64_t step = 0; step < kSteps; ++step)
#pragma GCC unroll kChains
    for (float32x4_t &sum : sums)
      asm volatile("fmla %0.4s, %1.4s, %1.4s" : "+w"(sum) : "w"(vdupq_n_f32(1)));
}

#endif

/// One load brings a whole line.
void readLines(const std::byte *first, int64_t bytes) {
  constexpr int64_t kLine = 64;
  int64_t length = bytes / kStreams / kLine * kLine;
  for (int64_t offset = 0; offset < length; offset += kLine)
    for (int stream = 0; stream < kStreams; ++stream)
      asm volatile("" : : "r"(first[stream * length + offset]));
}

} // namespace

double peakMultiplyAddsPerSecond(int threads) {
  int lanes = widestLanes();
  double seconds = bestSeconds(threads, kTrials, [&](int) { multiplyAdd(lanes); });
  return static_cast<double>(kSteps * kChains * lanes * threads) / seconds;
}

Result<double> memoryBytesPerSecond(int threads) {
  AlignedBuffer buffer;
  if (!buffer.reserve(kBufferBytes))
    return Error{"out of memory for measuring the memory's rate", Error::Kind::OutOfMemory};
  int64_t share = kBufferBytes / threads;
  bestSeconds(threads, 1, [&](int k) { std::memset(buffer.data() + k * share, 1, share); });
  double seconds =
      bestSeconds(threads, kTrials, [&](int k) { readLines(buffer.data() + k * share, share); });
  return static_cast<double>(share * threads) / seconds;
}

} // namespace opweld::api
