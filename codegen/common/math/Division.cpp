#include "codegen/common/math/Division.h"

#include "codegen/common/math/Logarithm.h"

namespace opweld::codegen {

/// x86 has no vector integer division. A float quotient with bits to spare truncates to the same
/// number, and LLVM turns a division by a constant into a multiplication.
static Lanes truncatedQuotient(Lanes x, Lanes y, bool isByConstant) {
  if (isByConstant || x.width() == 64)
    return x / y;
  mlir::Builder &b = x.builder();
  mlir::Type real = x.width() == 32 ? mlir::Type(b.getF64Type()) : mlir::Type(b.getF32Type());
  unsigned bits = x.width() == 32 && x.isUnsigned() ? 64 : 32;
  return (x.to(real) / y.to(real)).toInteger(bits).to(x.element()).asUnsigned(x.isUnsigned());
}

Lanes divide(Lanes x, Lanes y) {
  if (x.isFloat())
    return x / y;
  // The divisors that can trap are replaced by 1.
  Lanes isZero = y == 0;
  Lanes mayTrap = x.isUnsigned() ? isZero : isZero | (y == -1);
  Lanes quotient = truncatedQuotient(x, select(mayTrap, 1, y), bool(y.knownConstant()));
  return select(mayTrap, x * y, quotient);
}

/// Long division. Each step takes the remainder by |y|·2^k, with k ≥ 0 just so large that the
/// quotient fits the mantissa. That makes the FMA exact, and the quotient at most 1 too high.
static Lanes floatMod(Lanes x, Lanes y) {
  Lanes divisor = abs(y);
  Lanes scaledMantissa = decompose(divisor).mantissa * std::ldexp(1.0, 3 - x.mantissaBits());
  auto isUnreduced = [&](const LanesList &state) { return state[0] >= divisor; };
  auto reduce = [&](const LanesList &state) -> LanesList {
    Lanes rest = state[0];
    Lanes binade = (rest.bits() & x.constant(kInfinity).bits()).asFloat();
    Lanes multiple = atLeast(divisor, scaledMantissa * binade);
    Lanes next = fma(-floor(rest / multiple), multiple, rest);
    return {select(isUnreduced(state), select(next < 0, next + multiple, next), rest)};
  };
  Lanes dividend = abs(x);
  Lanes start = select((dividend < kInfinity) & (divisor > 0), dividend, kNan);
  return copySign(repeatWhile({start}, isUnreduced, reduce)[0], x);
}

static Lanes integerMod(Lanes x, Lanes y, Lanes quotient) {
  return select(y == 0, 0, x - quotient * y);
}

Lanes mod(Lanes x, Lanes y) {
  return x.isFloat() ? floatMod(x, y) : integerMod(x, y, divide(x, y));
}

/// Whether the truncated quotient that left `rest` is above the floored one.
static Lanes overshoots(Lanes rest, Lanes y) { return (rest != 0) & ((rest < 0) ^ (y < 0)); }

/// Dividing x less its remainder keeps a quotient just below a whole number from rounding up.
static Lanes floatFloorDivide(Lanes x, Lanes y) {
  Lanes rest = floatMod(x, y);
  Lanes nearlyWhole = (x - rest) / y;
  nearlyWhole = select(overshoots(rest, y), nearlyWhole - 1, nearlyWhole);
  Lanes whole = floor(nearlyWhole);
  whole = select(nearlyWhole - whole > 0.5, whole + 1, whole);
  Lanes plain = x / y;
  return select(y == 0, plain, copySign(whole, plain));
}

Lanes floorDivide(Lanes x, Lanes y) {
  if (x.isFloat())
    return floatFloorDivide(x, y);
  Lanes quotient = divide(x, y);
  if (x.isUnsigned())
    return quotient;
  return select(overshoots(integerMod(x, y, quotient), y), quotient - 1, quotient);
}

Lanes floorMod(Lanes x, Lanes y) {
  Lanes rest = mod(x, y);
  if (!x.isFloat() && x.isUnsigned())
    return rest;
  Lanes floored = select(overshoots(rest, y), rest + y, rest);
  return x.isFloat() ? copySign(floored, y) : floored;
}

} // namespace opweld::codegen
