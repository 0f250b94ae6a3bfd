#include "tools/opweld/bench/PlainCopy.h"

#include "opweld/runtime.h"

#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

namespace opweld::cli {
namespace {

constexpr int64_t kLineBytes = 64;
constexpr int64_t kBlockBytes = 4 * kLineBytes;
/// Above this, one thread cannot be the fastest.
constexpr int64_t kSingleThreadBytes = 1 << 20;

struct Form {
  /// How many sequential streams a thread interleaves.
  int ways = 1;
  int prefetchBytes = 0;
};

/// Streaming stores skip the caches, and so spare reading the destination.
template <typename Isa, bool streams>
[[gnu::always_inline]] inline void copyBlocks(const std::byte *from, std::byte *to, int64_t bytes,
                                              Form form) {
  int64_t wayBytes = bytes / kBlockBytes / form.ways * kBlockBytes;
  int64_t covered = wayBytes * form.ways;
  for (int64_t step = 0; step < wayBytes; step += kBlockBytes)
    for (int64_t block = step; block < covered; block += wayBytes) {
      for (int64_t line = 0; form.prefetchBytes != 0 && line < kBlockBytes; line += kLineBytes) {
        __builtin_prefetch(from + block + line + form.prefetchBytes);
        if (!streams)
          __builtin_prefetch(to + block + line + form.prefetchBytes);
      }
      for (int64_t offset = 0; offset < kBlockBytes; offset += Isa::kBytes)
        Isa::template move<streams>(from + block + offset, to + block + offset);
    }
  std::memcpy(to + covered, from + covered, bytes - covered);
#ifdef __x86_64__
  if (streams)
    _mm_sfence();
#endif
}

using CopyLoop = void (*)(const std::byte *from, std::byte *to, int64_t bytes, Form form);

#ifdef __x86_64__

struct Sse2 {
  static constexpr int kBytes = 16;
  template <bool streams>
  static void move(const std::byte *from, std::byte *to) {
    __m128i value = _mm_load_si128(reinterpret_cast<const __m128i *>(from));
    if (streams)
      _mm_stream_si128(reinterpret_cast<__m128i *>(to), value);
    else
      _mm_store_si128(reinterpret_cast<__m128i *>(to), value);
  }
};

struct Avx2 {
  static constexpr int kBytes = 32;
  template <bool streams>
  [[gnu::target("avx2")]] static void move(const std::byte *from, std::byte *to) {
    __m256i value = _mm256_load_si256(reinterpret_cast<const __m256i *>(from));
    if (streams)
      _mm256_stream_si256(reinterpret_cast<__m256i *>(to), value);
    else
      _mm256_store_si256(reinterpret_cast<__m256i *>(to), value);
  }
};

struct Avx512 {
  static constexpr int kBytes = 64;
  template <bool streams>
  [[gnu::target("avx512f")]] static void move(const std::byte *from, std::byte *to) {
    __m512i value = _mm512_load_si512(from);
    if (streams)
      _mm512_stream_si512(reinterpret_cast<__m512i *>(to), value);
    else
      _mm512_store_si512(to, value);
  }
};

template <bool streams>
[[gnu::target("avx512f")]] void copyAvx512(const std::byte *from, std::byte *to, int64_t bytes,
                                           Form form) {
  copyBlocks<Avx512, streams>(from, to, bytes, form);
}

template <bool streams>
[[gnu::target("avx2")]] void copyAvx2(const std::byte *from, std::byte *to, int64_t bytes,
                                      Form form) {
  copyBlocks<Avx2, streams>(from, to, bytes, form);
}

template <bool streams>
CopyLoop widestLoop() {
  if (__builtin_cpu_supports("avx512f"))
    return copyAvx512<streams>;
  return __builtin_cpu_supports("avx2") ? copyAvx2<streams> : copyBlocks<Sse2, streams>;
}

#else

struct Neon {
  static constexpr int kBytes = 32;
  template <bool streams>
  static void move(const std::byte *from, std::byte *to) {
    uint8x16_t first = vld1q_u8(reinterpret_cast<const uint8_t *>(from));
    uint8x16_t second = vld1q_u8(reinterpret_cast<const uint8_t *>(from) + 16);
    if (streams)
      asm volatile("stnp %q0, %q1, [%2]" : : "w"(first), "w"(second), "r"(to) : "memory");
    else
      vst1q_u8_x2(reinterpret_cast<uint8_t *>(to), (uint8x16x2_t{{first, second}}));
  }
};

template <bool streams>
CopyLoop widestLoop() {
  return copyBlocks<Neon, streams>;
}

#endif

void copyWithLibc(const std::byte *from, std::byte *to, int64_t bytes, Form /*form*/) {
  std::memcpy(to, from, bytes);
}

struct Copy {
  const std::byte *from;
  std::byte *to;
  int64_t bytes;
  int threads;
  CopyLoop loop = copyWithLibc;
  Form form;

  void operator()() {
    if (threads == 1)
      loop(from, to, bytes, form);
    else
      opweld_run_tasks(
          nullptr, threads, [](void *self, int i) { static_cast<Copy *>(self)->slice(i); }, this);
  }

  void slice(int thread) const {
    int64_t share = bytes / kLineBytes / threads * kLineBytes;
    int64_t begin = thread * share;
    loop(from + begin, to + begin, thread == threads - 1 ? bytes - begin : share, form);
  }
};

void addForms(Copy copy, std::vector<Workload> &forms) {
  forms.emplace_back(copy);
  for (CopyLoop loop : {widestLoop<false>(), widestLoop<true>()})
    for (int ways : {1, 2, 4})
      for (int prefetchBytes : {0, 1024, 4096}) {
        copy.loop = loop;
        copy.form = {ways, prefetchBytes};
        forms.emplace_back(copy);
      }
}

} // namespace

std::vector<Workload> waysToCopy(const std::byte *from, std::byte *to, int64_t bytes, int threads) {
  std::vector<Workload> forms;
  addForms({from, to, bytes, threads}, forms);
  if (threads > 1 && bytes <= kSingleThreadBytes)
    addForms({from, to, bytes, 1}, forms);
  return forms;
}

} // namespace opweld::cli
