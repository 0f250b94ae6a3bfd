// Draws the dropout masks of the torch.compile backend.

#include "python/native/Extension.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace opweld::python {
namespace {

constexpr size_t kWords = 624;
constexpr size_t kMiddle = 397;
using Words = std::array<uint32_t, kWords>;

/// The start of what `get_state` gives for PyTorch's CPU generator, an MT19937.
struct GeneratorState {
  uint64_t seed;
  /// One more than the words that are not yet used.
  int32_t left;
  int32_t isSeeded;
  uint64_t next;
  std::array<uint64_t, kWords> words;
};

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
[[gnu::target_clones("avx2", "default")]] size_t
fillMask(Words &words, size_t position, uint8_t *__restrict mask, size_t count, int64_t limit) {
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

/// Does what `bernoulli_` does to a mask and to the generator, but in vectors.
void drawMask(uintptr_t stateAddress, uintptr_t mask, size_t count, double probability) {
  GeneratorState &state = *std::bit_cast<GeneratorState *>(stateAddress);
  Words words;
  std::ranges::copy(state.words, words.begin());
  size_t position = state.left == 1 ? kWords : std::min<size_t>(state.next, kWords);
  auto limit = static_cast<int64_t>(std::ceil(std::ldexp(probability, 53)));
  state.next = fillMask(words, position, std::bit_cast<uint8_t *>(mask), count, limit);
  state.left = static_cast<int32_t>(kWords + 1 - state.next);
  std::ranges::copy(words, state.words.begin());
}

} // namespace

void defineTorch(nb::module_ &scope) {
  scope.attr("generator_state_bytes") = sizeof(GeneratorState);
  scope.def("draw_mask", drawMask);
}

} // namespace opweld::python
