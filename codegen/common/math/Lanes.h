// A scalar or vector value with operators that emit IR, so that math code reads like its formula.

#ifndef OPWELD_CODEGEN_COMMON_MATH_LANES_H
#define OPWELD_CODEGEN_COMMON_MATH_LANES_H

#include "codegen/common/Builder.h"

#include "llvm/ADT/APFloat.h"

#include <cmath>
#include <concepts>
#include <limits>
#include <optional>
#include <variant>

namespace opweld::codegen {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Floats, integers or bools. Integers are signed unless marked, and bools are unsigned.
class Lanes {
public:
  Lanes(Builder &b, mlir::Value value, bool isUnsigned = false)
      : b(&b), ssa(value), unsignedMark(isUnsigned) {}

  Builder &builder() const { return *b; }
  /// The machine's own instructions, if they suit this type.
  NativeMath native() const;
  mlir::Value value() const { return ssa; }
  mlir::Type element() const;
  unsigned width() const { return element().getIntOrFloatBitWidth(); }
  bool isFloat() const { return mlir::isa<mlir::FloatType>(element()); }
  bool isDouble() const { return element().isF64(); }
  bool isUnsigned() const { return unsignedMark || width() == 1; }

  /// A float's stored mantissa bits and exponent bias.
  int mantissaBits() const { return isDouble() ? 52 : 23; }
  int bias() const { return isDouble() ? 1023 : 127; }

  /// Another value with the same builder and signedness.
  Lanes with(mlir::Value other) const { return {*b, other, unsignedMark}; }
  Lanes asUnsigned(bool isUnsigned = true) const { return {*b, ssa, isUnsigned}; }

  /// A constant of this type in every lane. Floats round to nearest, and integers wrap.
  Lanes constant(double number) const;
  Lanes integer(int64_t number) const;
  /// The constant that every lane is known to hold, or null.
  mlir::Attribute knownConstant() const;

  /// The same bits as a signed integer, and back as an f32 or f64.
  Lanes bits() const;
  Lanes asFloat() const;
  /// Converts as C does. A float must be within the range of a signed integer `target`.
  Lanes to(mlir::Type target) const;
  Lanes toInteger(unsigned bits) const { return to(b->getIntegerType(bits)); }

private:
  mlir::Type typeWith(mlir::Type target) const;
  Lanes splat(mlir::TypedAttr number) const;

  Builder *b;
  mlir::Value ssa;
  bool unsignedMark;
};

/// `Lanes`, or a literal that takes the type of the operand beside it.
class Operand {
public:
  Operand(Lanes lanes) : content(lanes) {}
  Operand(double number) : content(number) {}
  Operand(std::integral auto number) : content(static_cast<int64_t>(number)) {}

  /// The `Lanes` among two operands; the first if both are.
  static Lanes typed(const Operand &x, const Operand &y);
  Lanes like(Lanes model) const;

private:
  std::variant<Lanes, double, int64_t> content;
};

Lanes operator+(Operand x, Operand y);
Lanes operator-(Operand x, Operand y);
Lanes operator*(Operand x, Operand y);
/// An integer divisor must not be 0, nor the quotient overflow.
Lanes operator/(Operand x, Operand y);
Lanes operator-(Lanes x);

Lanes operator&(Operand x, Operand y);
Lanes operator|(Operand x, Operand y);
Lanes operator^(Operand x, Operand y);
Lanes operator~(Lanes x);
/// A shift count must be below the width.
Lanes operator<<(Lanes x, Operand count);
Lanes operator>>(Lanes x, Operand count);

/// As in C, only `!=` holds for NaN.
Lanes operator==(Operand x, Operand y);
Lanes operator!=(Operand x, Operand y);
Lanes operator<(Operand x, Operand y);
Lanes operator<=(Operand x, Operand y);
Lanes operator>(Operand x, Operand y);
Lanes operator>=(Operand x, Operand y);
Lanes isEitherNan(Lanes x, Lanes y);
inline Lanes isNan(Lanes x) { return isEitherNan(x, x); }

Lanes select(Lanes condition, Operand x, Operand y);
/// One instruction each. If the two do not compare, or are equal, the result is `x`.
Lanes atLeast(Lanes x, Operand low);
Lanes atMost(Lanes x, Operand high);

/// x·y + z, rounded once.
Lanes fma(Lanes x, Operand y, Operand z);
Lanes abs(Lanes x);
Lanes sqrt(Lanes x);
Lanes floor(Lanes x);
Lanes roundEven(Lanes x);
Lanes copySign(Operand magnitude, Lanes sign);

using LanesList = llvm::SmallVector<Lanes, 3>;

/// `rare()` in the lanes where `condition` holds, and `usual` in the others. The code of `rare` is
/// skipped if no lane needs it.
LanesList selectRarely(Lanes condition, llvm::function_ref<LanesList()> rare,
                       const LanesList &usual);

/// Applies `step` to `state` while any lane is `unfinished`. A step must leave the results of
/// finished lanes as they are.
LanesList repeatWhile(const LanesList &state,
                      llvm::function_ref<Lanes(const LanesList &)> unfinished,
                      llvm::function_ref<LanesList(const LanesList &)> step);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_LANES_H
