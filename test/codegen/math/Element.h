// A model of the element types, independent of the compiler's: rounding, bits and samples.

#ifndef OPWELD_TEST_CODEGEN_MATH_ELEMENT_H
#define OPWELD_TEST_CODEGEN_MATH_ELEMENT_H

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace opweld::test {

/// Holds every number of every element type exactly.
using Number = long double;
using Column = std::vector<Number>;
using std::size_t;
static_assert(std::numeric_limits<Number>::digits >= 64);

inline constexpr Number kInfinity = std::numeric_limits<Number>::infinity();
inline constexpr Number kNan = std::numeric_limits<Number>::quiet_NaN();

struct Element {
  /// As `gk` spells it.
  const char *name;
  int bits;
  /// A float's significant bits; 0 for integers and bool.
  int precision = 0;
  bool isSigned = true;

  bool isFloat() const { return precision > 0; }
  int bytes() const { return (bits + 7) / 8; }
  int maxExponent() const { return (1 << (bits - precision - 1)) - 1; }

  /// What a cast to this type must give: the nearest float, or a saturated integer.
  Number round(Number x) const;
  /// The integer with the low bits of `x`.
  Number wrap(__int128 x) const { return decode(static_cast<uint64_t>(x)); }
  /// The distance between floats around `x`.
  Number ulp(Number x) const;

  uint64_t encode(Number x) const;
  Number decode(uint64_t pattern) const;

  /// Zeros, small whole numbers, and the ends of the type's ranges.
  Column specials() const;
  /// The specials, then `count` seeded numbers that cover all magnitudes.
  Column samples(size_t count, uint64_t seed = 1) const;
  /// Every bit pattern of a type of up to 16 bits.
  Column everything() const;
};

inline constexpr Element kBool = {"i1", 1, 0, false};
inline constexpr Element kF16 = {"f16", 16, 11};
inline constexpr Element kBF16 = {"bf16", 16, 8};
inline constexpr Element kF32 = {"f32", 32, 24};
inline constexpr Element kF64 = {"f64", 64, 53};
inline constexpr std::array kFloats = {kF16, kBF16, kF32, kF64};
inline constexpr std::array<Element, 8> kIntegers = {{{"i8", 8},
                                                      {"i16", 16},
                                                      {"i32", 32},
                                                      {"i64", 64},
                                                      {"ui8", 8, 0, false},
                                                      {"ui16", 16, 0, false},
                                                      {"ui32", 32, 0, false},
                                                      {"ui64", 64, 0, false}}};

std::vector<Element> allElements();

/// Two columns: every pair of specials, then `count` seeded pairs.
std::vector<Column> samplePairs(const Element &type, size_t count);

/// Equal with the sign of zero, or both NaN.
bool isSame(Number x, Number y);

} // namespace opweld::test

#endif // OPWELD_TEST_CODEGEN_MATH_ELEMENT_H
