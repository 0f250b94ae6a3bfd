#include "codegen/common/math/Conversion.h"

namespace opweld::codegen {

using mlir::Type;

static Lanes roundBitsToBFloat(Lanes x, Nans nans) {
  Lanes bits = x.bits().asUnsigned();
  Lanes rounded = bits + 0x7fff + ((bits >> 16) & 1);
  // The carry could turn a NaN into a number. It keeps its sign, and is made quiet instead.
  if (nans != Nans::Short)
    rounded = select(isNan(x), bits | 0x400000, rounded);
  // The mask comes last, where a store drops it.
  return (rounded & 0xffff0000).asFloat();
}

static Lanes roundToBFloat(Lanes x, Nans nans) {
  NativeMath native = x.native();
  if (!native.toBFloat)
    return roundBitsToBFloat(x, nans);
  auto exactly = [&]() -> LanesList {
    return {(roundBitsToBFloat(x, nans).bits().asUnsigned() >> 16).toInteger(16)};
  };
  Lanes usual = native.toBFloat(x);
  return (selectRarely(native.isSubnormal(x), exactly, {usual}).front().toInteger(32) << 16)
      .asFloat();
}

Lanes roundTo(Lanes x, Type element, Nans nans) {
  if (element.isF16())
    return x.to(element).to(x.element());
  return element.isBF16() ? roundToBFloat(x, nans) : x;
}

// Rounding to odd truncates, and sets the last bit if anything was lost. A later rounding to at
// least two bits fewer then gives what it would have given on the original number.

static Lanes roundDoubleToOdd(Lanes x) {
  Lanes nearest = x.to(x.builder().getF32Type());
  Lanes kept = abs(nearest.to(x.element()));
  Lanes a = abs(x);
  Lanes grew = kept > a;
  Lanes truncated = nearest.bits() - grew.toInteger(32);
  return (truncated | (grew | (kept < a)).toInteger(32)).asFloat();
}

/// A 32-bit integer as an f32 or a 64-bit one as an f64, rounded to odd at 16 bits or more.
static Lanes roundIntegerToOdd(Lanes x, Type real) {
  unsigned precision = mlir::cast<mlir::FloatType>(real).getFPMantissaWidth();
  int64_t lost = (int64_t(1) << (x.width() - precision)) - 1;
  Lanes odd = (x | ((x & lost) + lost)) & ~lost;
  return select(abs(x).asUnsigned() < (int64_t(1) << precision), x, odd).to(real);
}

/// An f32 that rounds to the 16-bit `target` as `x` itself would.
static Lanes toSingleFor(Lanes x, Type target) {
  mlir::Builder &b = x.builder();
  if (x.isFloat())
    return x.isDouble() ? roundDoubleToOdd(x) : x;
  // The integers that f32 cannot hold overflow f16 however they are rounded.
  if (x.width() < 32 || target.isF16())
    return x.to(b.getF32Type());
  if (x.width() == 32)
    return roundIntegerToOdd(x, b.getF32Type());
  return roundDoubleToOdd(roundIntegerToOdd(x, b.getF64Type()));
}

static Lanes toFloat(Lanes x, Type target, Nans nans) {
  if (x.width() == 1)
    return select(x, x.to(target.isF64() ? target : x.builder().getF32Type()).constant(1), 0);
  if (target.getIntOrFloatBitWidth() > 16)
    return x.to(target);
  Lanes single = toSingleFor(x, target);
  return x.width() <= 8 ? single : roundTo(single, target, nans);
}

/// Converts a float from 0 to below 2^bits, through the signed conversion that every target has.
static Lanes toUnsigned(Lanes x, unsigned bits) {
  double half = std::ldexp(1.0, static_cast<int>(bits) - 1);
  return select(x < half, x, x - 2 * half).toInteger(bits);
}

static Lanes saturate(Lanes x, Type target) {
  unsigned bits = target.getIntOrFloatBitWidth();
  bool isUnsigned = target.isUnsignedInteger();
  double end = std::ldexp(1.0, static_cast<int>(isUnsigned ? bits : bits - 1));
  Lanes bounded = isUnsigned ? select(x > 0, x, 0) : atLeast(select(isNan(x), 0, x), -end);
  if (bits < 32)
    return atMost(bounded, end - 1).toInteger(32).toInteger(bits);
  // The largest integer may not be a float, so it is put in after the conversion.
  Lanes fits = bounded < end;
  Lanes safe = select(fits, bounded, 0);
  if (isUnsigned)
    return select(fits, toUnsigned(floor(safe), bits), -1);
  return select(fits, safe.toInteger(bits), llvm::maxIntN(bits));
}

Lanes convert(Lanes x, Type source, Type target, Nans nans) {
  if (source == target)
    return x;
  if (target.isInteger(1))
    return x != 0;
  if (mlir::isa<mlir::FloatType>(target))
    return toFloat(x, target, nans);
  return x.isFloat() ? saturate(x, target) : x.toInteger(target.getIntOrFloatBitWidth());
}

} // namespace opweld::codegen
