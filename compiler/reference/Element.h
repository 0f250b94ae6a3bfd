// Single elements as plain numbers, and what counts as the right one.

#ifndef OPWELD_COMPILER_REFERENCE_ELEMENT_H
#define OPWELD_COMPILER_REFERENCE_ELEMENT_H

#include "mlir/IR/Types.h"

#include <limits>
#include <string>

namespace opweld::reference {

/// Holds every element of every type exactly, 64-bit integers too.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

class ElementType {
public:
  explicit ElementType(mlir::Type type);
  static ElementType ofDouble() { return {64, std::numeric_limits<double>::digits}; }

  bool isFloat() const { return precision != 0; }
  bool isBool() const { return bits == 1; }
  bool isDouble() const { return precision == std::numeric_limits<double>::digits; }
  /// The type that kernels compute in: f32 for 16-bit floats.
  ElementType widened() const;

  Number load(const void *data, int64_t index) const;
  /// As `cast` makes it of a float: the nearest float, or an integer toward zero and saturated.
  Number convert(Number x) const;
  /// The integer that has the low bits of `pattern`.
  Number wrap(uint64_t pattern) const;
  /// The bits of `x`, which is a number of this type.
  uint64_t bitsOf(Number x) const;

  /// The distance between the floats around `x`.
  Number ulp(Number x) const;
  Number smallestNormal() const;
  /// Both are finite.
  Number lowest() const { return isFloat() ? -largest : isSigned ? -largest - 1 : 0; }
  Number highest() const { return largest; }

  /// With enough digits to tell it from its neighbours.
  std::string print(Number x) const;

private:
  ElementType(int floatBits, int precision);

  int bits = 0;
  bool isSigned = false;
  /// Of a float: the bits of its significand, and the exponent of its smallest normal number.
  int precision = 0;
  int minExponent = 0;
  Number largest = 0;
};

/// An integer in two's complement.
inline uint64_t patternOf(Number x) {
  return x < 0 ? static_cast<uint64_t>(static_cast<int64_t>(x)) : static_cast<uint64_t>(x);
}

/// Equal bits, except that all NaNs count as one.
bool isSame(Number x, Number y);

/// A result before it is rounded to its type, and how far an honest kernel may be from it by then.
struct Expected {
  enum class Leeway : uint8_t {
    None,
    /// A sum's zero has either sign.
    SignOfZero,
    /// It has the sign of a NaN, which arithmetic may have made.
    Sign,
    /// In some orders the sum overflows on its way, so infinities and NaN are right too.
    Overflow,
    /// Any result is right: in some orders the product leaves the type's range on its way, or the
    /// result depends on the bits of a NaN, which a `Number` does not keep.
    Any
  };
  Number value = 0;
  Number error = 0;
  Leeway leeway = Leeway::None;

  bool admits(Number actual, const ElementType &type) const;
};

} // namespace opweld::reference

#endif // OPWELD_COMPILER_REFERENCE_ELEMENT_H
