#include "test/codegen/math/Element.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace opweld::test {

static Number power(int exponent) {
  if (std::abs(exponent) >= 63)
    return std::ldexp(1.0L, exponent);
  Number whole = static_cast<Number>(int64_t(1) << std::abs(exponent));
  return exponent < 0 ? 1 / whole : whole;
}

/// The exponent of the binade that `x` lies in. Subnormals share that of the smallest normal.
static int exponentOf(const Element &type, Number x) {
  return std::clamp(std::ilogb(x), 1 - type.maxExponent(), type.maxExponent());
}

Number Element::ulp(Number x) const { return power(exponentOf(*this, x) + 1 - precision); }

Number Element::round(Number x) const {
  if (bits == 1)
    return x != 0;
  if (!isFloat()) {
    Number end = power(bits - isSigned);
    return std::isnan(x) ? 0 : std::clamp(std::trunc(x) + 0, isSigned ? -end : 0, end - 1);
  }
  if (!std::isfinite(x))
    return x;
  Number unit = ulp(x);
  Number nearest = std::rint(x / unit) * unit;
  return std::abs(nearest) < power(maxExponent() + 1) ? nearest : std::copysign(kInfinity, x);
}

uint64_t Element::encode(Number x) const {
  if (!isFloat())
    return x < 0 ? static_cast<uint64_t>(static_cast<int64_t>(x)) : static_cast<uint64_t>(x);
  uint64_t sign = uint64_t(std::signbit(x)) << (bits - 1);
  uint64_t one = uint64_t(1) << (precision - 1);
  if (!std::isfinite(x))
    return sign | (2 * maxExponent() + 1) * one | (std::isnan(x) ? one / 2 : 0);
  uint64_t binade = exponentOf(*this, x) + maxExponent() - 1;
  return sign | (binade * one + static_cast<uint64_t>(std::abs(x) / ulp(x)));
}

Number Element::decode(uint64_t pattern) const {
  uint64_t top = pattern << (64 - bits);
  if (!isFloat())
    return isSigned ? Number(static_cast<int64_t>(top) >> (64 - bits)) : Number(top >> (64 - bits));
  uint64_t one = uint64_t(1) << (precision - 1);
  uint64_t fraction = pattern & (one - 1);
  int field = static_cast<int>(top << 1 >> (64 - bits + precision));
  Number magnitude = fraction ? kNan : kInfinity;
  if (field <= 2 * maxExponent())
    magnitude = (field ? one + fraction : fraction) *
                power(std::max(field, 1) - maxExponent() + 1 - precision);
  return top >> 63 ? -magnitude : magnitude;
}

Column Element::specials() const {
  Column positives = {0, 1, 2, 3, 7, 10};
  if (isFloat()) {
    Number normal = power(1 - maxExponent());
    Number end = power(maxExponent() + 1);
    positives.insert(positives.end(), {0.1L, 0.5, 1.5, 2.5, 1 - ulp(0.5), 1 + ulp(1), ulp(0),
                                       normal - ulp(0), normal, power(precision) - 1,
                                       power(precision), end - ulp(end), kInfinity, kNan});
  } else {
    positives.insert(positives.end(), {power(bits - 1) - 1, power(bits - 1), power(bits) - 1});
  }
  Column column;
  for (Number x : positives)
    column.insert(column.end(), {round(x), round(-x)});
  return column;
}

Column Element::samples(size_t count, uint64_t seed) const {
  std::mt19937_64 random(seed);
  Column column = specials();
  for (size_t i = 0; i < count; ++i) {
    uint64_t pattern = random();
    auto scale = static_cast<int>(random() % 64);
    if (!isFloat())
      column.push_back(wrap(static_cast<int64_t>(pattern) >> (64 - bits + scale % bits)));
    else if (i % 2)
      column.push_back(decode(pattern));
    else // Most functions change their behaviour between 2^−4 and 2^11.
      column.push_back(round(static_cast<int64_t>(pattern) * power(scale / 4 - 67)));
  }
  return column;
}

Column Element::everything() const {
  Column column;
  for (uint64_t pattern = 0; pattern >> bits == 0; ++pattern)
    column.push_back(decode(pattern));
  return column;
}

std::vector<Element> allElements() {
  std::vector<Element> all = {kBool};
  all.insert(all.end(), kIntegers.begin(), kIntegers.end());
  all.insert(all.end(), kFloats.begin(), kFloats.end());
  return all;
}

std::vector<Column> samplePairs(const Element &type, size_t count) {
  std::vector<Column> pairs = {type.samples(count, 1), type.samples(count, 2)};
  Column specials = type.specials();
  for (Number x : specials) {
    pairs[0].insert(pairs[0].begin(), specials.size(), x);
    pairs[1].insert(pairs[1].begin(), specials.begin(), specials.end());
  }
  return pairs;
}

bool isSame(Number x, Number y) {
  return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
}

} // namespace opweld::test
