#include "codegen/common/math/Quadrant.h"

#include "codegen/common/math/Coefficients.h"

#include <numbers>

namespace opweld::codegen {

/// π/2 as a sum of three floats.
static constexpr std::array kHalfPiF32 = {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50};
static constexpr std::array kHalfPiF64 = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54,
                                          -0x1.f1976b7ed8fbcp-110};

/// Cody and Waite's method: subtracts n·π/2 piece by piece.
static ReducedAngle reduceModerate(Lanes angle) {
  double shifter = std::ldexp(1.5, angle.mantissaBits());
  Lanes shifted = fma(angle, 2 * std::numbers::inv_pi, shifter);
  Lanes n = shifted - shifter;
  Lanes rest = angle;
  for (double piece : angle.isDouble() ? kHalfPiF64 : kHalfPiF32)
    rest = fma(n, -piece, rest);
  return {shifted.bits(), rest};
}

/// `count` words of `kTwoOverPi` from the bit at `offset` < 2^offsetBits on. Selects shift the
/// constants as a barrel shifter would, so no table is needed in memory.
static LanesList windowOfTwoOverPi(Lanes offset, int offsetBits, size_t count) {
  size_t starts = size_t(1) << (offsetBits - 5);
  LanesList words;
  for (size_t i = 0; i < starts + count; ++i)
    words.push_back(offset.integer(kTwoOverPi[i]));
  for (size_t step = starts / 2; step > 0; step /= 2) {
    Lanes moves = (offset & 32 * step) != 0;
    for (size_t i = 0; i < count + step; ++i)
      words[i] = select(moves, words[i + step], words[i]);
  }
  Lanes left = offset & 31;
  Lanes right = 31 - left;
  for (size_t i = 0; i < count; ++i)
    words[i] = (words[i] << left) | (words[i + 1] >> 1 >> right);
  words.truncate(count);
  return words;
}

/// The low `x.size()` words of x·y. Words have 32 bits, and the most significant comes first.
static LanesList multiplyWords(const LanesList &x, const LanesList &y) {
  LanesList product(x.size(), x.front().integer(0));
  for (auto [place, word] : llvm::enumerate(llvm::reverse(y))) {
    Lanes factor = word.toInteger(64);
    Lanes carry = factor.integer(0);
    for (size_t i = x.size() - place; i-- > 0;) {
      Lanes sum = x[i + place].toInteger(64) * factor + product[i].toInteger(64) + carry;
      product[i] = sum.toInteger(32);
      carry = sum >> 32;
    }
  }
  return product;
}

/// π/2 times the fixed-point number `words`, whose first word counts units of 2^−30, in f64.
static Lanes toRadians(llvm::ArrayRef<Lanes> words) {
  mlir::Type f64 = words.front().builder().getF64Type();
  double unit = 0x1p-30;
  Lanes high = words.front().to(f64) * unit;
  Lanes low = high.constant(0);
  for (Lanes word : words.drop_front()) {
    unit *= 0x1p-32;
    Lanes term = word.to(f64) * unit;
    Lanes sum = high + term;
    low = low + ((high - sum) + term);
    high = sum;
  }
  return fma(high, kHalfPiF64[0], fma(low, kHalfPiF64[0], high * kHalfPiF64[1]));
}

/// Payne and Hanek's method. For angle = m·2^e with a whole m, the bits of 2/π above 2^(1 − e) add
/// only full turns, so a window from there on gives angle·2/π modulo 4.
static ReducedAngle reduceHuge(Lanes angle) {
  Lanes bits = angle.bits().asUnsigned();
  int64_t one = int64_t(1) << angle.mantissaBits();
  Lanes m = (bits & (one - 1)) | one;
  Lanes e = (bits >> angle.mantissaBits()).toInteger(32) - (angle.bias() + angle.mantissaBits());
  LanesList turns = angle.isDouble() ? multiplyWords(windowOfTwoOverPi(e + 30, 10, 6),
                                                     {(m >> 32).toInteger(32), m.toInteger(32)})
                                     : multiplyWords(windowOfTwoOverPi(e + 30, 8, 3), {m});
  Lanes quadrant = (turns[0] + (1 << 29)) >> 30;
  turns[0] = (turns[0] - (quadrant << 30)).asUnsigned(false);
  // No f32 comes within 2^−30 of a multiple of π/2, and no f64 within 2^−62.
  Lanes rest = toRadians(llvm::ArrayRef(turns).take_front(angle.isDouble() ? 4 : 2));
  return {quadrant.toInteger(angle.width()), rest.to(angle.element())};
}

ReducedAngle reduceAngle(Lanes angle) {
  ReducedAngle moderate = reduceModerate(angle);
  Lanes isHuge = (angle > (angle.isDouble() ? 0x1p40 : 0x1p17)) & (angle < kInfinity);
  auto huge = [&]() -> LanesList {
    auto [quadrant, rest] = reduceHuge(angle);
    return {quadrant, rest};
  };
  LanesList merged = selectRarely(isHuge, huge, {moderate.quadrant, moderate.rest});
  return {merged[0], merged[1]};
}

} // namespace opweld::codegen
