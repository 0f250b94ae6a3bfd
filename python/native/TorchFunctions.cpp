// Draws the dropout masks of the torch.compile backend, and asks for huge pages for its results.
//
// Python's `get_state` and `set_state` each release the generator's lock, and another thread could
// draw between them. So this file works on PyTorch's C++ object. It is built without PyTorch's
// headers, and mirrors what it needs of them, which is the same in all supported releases.

#include "python/native/Extension.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <dlfcn.h>
#include <mutex>
#include <optional>
#include <sys/mman.h>
#include <unistd.h>

namespace opweld::python {
namespace {

constexpr size_t kWords = 624;
constexpr size_t kMiddle = 397;
using Words = std::array<uint32_t, kWords>;

/// `at::mt19937`, the Mersenne Twister of a CPU generator.
struct Engine {
  uint64_t seed;
  /// One more than the words that are not yet used.
  int32_t left;
  bool isSeeded;
  uint32_t next;
  Words words;
};

/// The start of `c10::GeneratorImpl`.
struct Generator {
  void *virtualTable;
  uint64_t referenceCounts;
  /// Every random op of PyTorch's holds it while it draws.
  std::mutex mutex;
  int8_t deviceType;
  int8_t deviceIndex;
};

/// `engine` and `set_engine` of `at::CPUGeneratorImpl`.
struct Accessors {
  Engine (*get)(Generator *);
  void (*set)(Generator *, Engine);
};

std::optional<Accessors> findAccessors() {
  void *library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!library)
    return std::nullopt;
  void *get = dlsym(library, "_ZN2at16CPUGeneratorImpl6engineEv");
  void *set = dlsym(library, "_ZN2at16CPUGeneratorImpl10set_engineENS_14mt19937_engineE");
  if (!get || !set)
    return std::nullopt;
  return Accessors{reinterpret_cast<decltype(Accessors::get)>(get),
                   reinterpret_cast<decltype(Accessors::set)>(set)};
}

[[gnu::always_inline]] inline uint32_t twisted(uint32_t word, uint32_t next, uint32_t middle) {
  uint32_t joined = (word & 0x80000000U) | (next & 0x7fffffffU);
  return middle ^ (joined >> 1) ^ (-(joined & 1) & 0x9908b0dfU);
}

[[gnu::always_inline]] inline uint32_t tempered(uint32_t y) {
  y ^= y >> 11;
  y ^= (y << 7) & 0x9d2c5680U;
  y ^= (y << 15) & 0xefc60000U;
  return y ^ (y >> 18);
}

/// Three loops, so that each has fixed distances between its words and is vectorised.
[[gnu::always_inline]] inline void advance(Words &x) {
  for (size_t k = 0; k < kWords - kMiddle; ++k)
    x[k] = twisted(x[k], x[k + 1], x[k + kMiddle]);
  for (size_t k = kWords - kMiddle; k < kWords - 1; ++k)
    x[k] = twisted(x[k], x[k + 1], x[k + kMiddle - kWords]);
  x[kWords - 1] = twisted(x[kWords - 1], x[0], x[kMiddle - 1]);
}

/// Each element takes two words, whose low 53 bits are compared with `limit`. Returns the position
/// of the next word.
#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
size_t fillMask(Words &words, size_t position, uint8_t *__restrict mask, size_t count,
                int64_t limit) {
  std::array<uint32_t, kWords + 1> drawn;
  for (size_t carried = 0; count > 0;) {
    if (position == kWords) {
      advance(words);
      position = 0;
    }
    size_t taken = std::min(kWords - position, 2 * count - carried);
    for (size_t k = 0; k < taken; ++k)
      drawn[carried + k] = tempered(words[position + k]);
    size_t pairs = (carried + taken) / 2;
    for (size_t k = 0; k < pairs; ++k)
      mask[k] = (int64_t(drawn[2 * k] & 0x1fffffU) << 32 | drawn[2 * k + 1]) < limit;
    carried = (carried + taken) % 2;
    if (carried != 0)
      drawn[0] = drawn[2 * pairs];
    position += taken;
    mask += pairs;
    count -= pairs;
  }
  return position;
}

/// Does what `bernoulli_` does to a mask and to the generator, but in vectors. Like `get_state`, it
/// keeps the GIL, which no holder of the lock waits for.
bool drawMask(uintptr_t generatorAddress, uintptr_t mask, size_t count, double probability) {
  static const std::optional<Accessors> accessors = findAccessors();
  auto *generator = std::bit_cast<Generator *>(generatorAddress);
  // The CPU is device type 0 without an index. Finding that here shows where the mutex ends.
  if (!accessors || generator->deviceType != 0 || generator->deviceIndex != -1)
    return false;
  if (count == 0)
    return true;
  auto limit = static_cast<int64_t>(std::ceil(std::ldexp(probability, 53)));

  std::scoped_lock lock(generator->mutex);
  Engine engine = accessors->get(generator);
  size_t position = engine.left == 1 ? kWords : std::min<size_t>(engine.next, kWords);
  position = fillMask(engine.words, position, std::bit_cast<uint8_t *>(mask), count, limit);
  engine.next = static_cast<uint32_t>(position);
  engine.left = static_cast<int32_t>(kWords + 1 - position);
  accessors->set(generator, engine);
  return true;
}

/// For the whole pages of a tensor that nothing has touched yet. A system may ignore it.
void adviseHugePages(uintptr_t address, size_t bytes) {
  static const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  uintptr_t begin = (address + page - 1) / page * page;
  if (uintptr_t end = (address + bytes) / page * page; begin < end)
    madvise(std::bit_cast<void *>(begin), end - begin, MADV_HUGEPAGE);
}

} // namespace

void defineTorch(nb::module_ &scope) {
  scope.def("draw_mask", drawMask);
  scope.def("advise_huge_pages", adviseHugePages);
}

} // namespace opweld::python
