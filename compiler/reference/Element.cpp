#include "compiler/reference/Element.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/Format.h"

#include <bit>
#include <cmath>

using namespace mlir;

namespace opweld::reference {
namespace {

constexpr Number kInfinity = std::numeric_limits<Number>::infinity();

template <typename T>
T read(const void *data, int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const char *>(data) + index * sizeof(T), sizeof(T));
  return value;
}

double fromHalf(uint16_t pattern) {
  int exponent = pattern >> 10 & 31;
  int fraction = pattern & 1023;
  double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(fraction + 1024, exponent - 25);
  return pattern >> 15 ? -magnitude : magnitude;
}

} // namespace

ElementType::ElementType(int floatBits, int precision)
    : bits(floatBits), isSigned(true), precision(precision),
      minExponent(2 - (1 << (floatBits - precision - 1))),
      largest(std::ldexp(2 - std::ldexp(1.0, 1 - precision), 1 - minExponent)) {}

ElementType::ElementType(Type type) : bits(static_cast<int>(type.getIntOrFloatBitWidth())) {
  if (auto real = dyn_cast<FloatType>(type)) {
    *this = ElementType(bits, static_cast<int>(real.getFPMantissaWidth()));
    return;
  }
  isSigned = !type.isUnsignedInteger() && !isBool();
  largest = ~uint64_t{0} >> (64 - bits + isSigned);
}

ElementType ElementType::widened() const {
  return isFloat() && bits == 16 ? ElementType(32, std::numeric_limits<float>::digits) : *this;
}

Number ElementType::load(const void *data, int64_t index) const {
  if (isBool()) // A byte other than 0 or 1 must show.
    return read<uint8_t>(data, index);
  if (!isFloat())
    return wrap(bits == 8    ? read<uint8_t>(data, index)
                : bits == 16 ? read<uint16_t>(data, index)
                : bits == 32 ? read<uint32_t>(data, index)
                             : read<uint64_t>(data, index));
  if (bits != 16)
    return isDouble() ? read<double>(data, index) : read<float>(data, index);
  auto pattern = read<uint16_t>(data, index);
  return precision == 8 ? std::bit_cast<float>(uint32_t{pattern} << 16) : fromHalf(pattern);
}

Number ElementType::convert(Number x) const {
  if (isBool())
    return x != 0;
  if (!isFloat())
    return std::isnan(x) ? 0 : wrap(patternOf(std::clamp(std::trunc(x), lowest(), highest())));
  if (bits != 16)
    return isDouble() ? static_cast<double>(x) : static_cast<float>(x);
  if (!std::isfinite(x))
    return x;
  Number step = ulp(x);
  Number nearest = std::rint(x / step) * step;
  return std::abs(nearest) > largest ? std::copysign(kInfinity, x) : nearest;
}

Number ElementType::wrap(uint64_t pattern) const {
  pattern <<= 64 - bits;
  if (isSigned)
    return static_cast<int64_t>(pattern) >> (64 - bits);
  return pattern >> (64 - bits);
}

uint64_t ElementType::bitsOf(Number x) const {
  if (!isFloat())
    return patternOf(x);
  APFloat value(static_cast<double>(x));
  bool losesInfo = false;
  if (!isDouble())
    value.convert(bits == 32       ? APFloat::IEEEsingle()
                  : precision == 8 ? APFloat::BFloat()
                                   : APFloat::IEEEhalf(),
                  APFloat::rmNearestTiesToEven, &losesInfo);
  return value.bitcastToAPInt().getZExtValue();
}

Number ElementType::ulp(Number x) const {
  int exponent = std::clamp(std::ilogb(static_cast<double>(x)), minExponent, 1 - minExponent);
  return std::ldexp(1.0, exponent + 1 - precision);
}

Number ElementType::smallestNormal() const { return std::ldexp(1.0, minExponent); }

std::string ElementType::print(Number x) const {
  std::string text;
  int digits = isDouble() ? 17 : isFloat() ? 9 : 20;
  llvm::raw_string_ostream(text) << llvm::format("%.*Lg", digits, x);
  return std::isnan(x) ? "NaN" : text;
}

bool isSame(Number x, Number y) {
  return x == y ? std::signbit(x) == std::signbit(y) : std::isnan(x) && std::isnan(y);
}

bool Expected::admits(Number actual, const ElementType &type) const {
  if (!type.isFloat())
    return actual == value || leeway == Leeway::Any;
  if (leeway == Leeway::Any || (leeway == Leeway::Overflow && !std::isfinite(actual)))
    return true;
  if (leeway == Leeway::Sign)
    return isSame(std::abs(actual), std::abs(value));
  if (!std::isfinite(value) || (error == 0 && leeway == Leeway::None))
    return isSame(actual, type.convert(value));
  return type.convert(value - error) <= actual && actual <= type.convert(value + error);
}

} // namespace opweld::reference
