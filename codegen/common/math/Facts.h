// What the rest of a kernel implies for one of its ops. It spares instructions, and changes no
// result of the kernel.

#ifndef OPWELD_CODEGEN_COMMON_MATH_FACTS_H
#define OPWELD_CODEGEN_COMMON_MATH_FACTS_H

#include <cstdint>

namespace opweld::codegen {

/// A short NaN has none of the bits that bfloat16 lacks, so rounding it needs no care.
enum class Nans : uint8_t { Any, Short };

/// Which results of an exponential must be right. All of them span more binades than a float's
/// exponent, and so take two factors. With either end gone, one will do.
enum class Powers : uint8_t {
  All,
  /// The argument is not positive, as in a softmax.
  AtMostOne,
  /// The result is only added to numbers that absorb a tiny one, as in a sigmoid.
  NotTiny
};

struct Facts {
  /// The NaNs that the op may give before it rounds.
  Nans nans = Nans::Any;
  /// For an exponential, or with `NotTiny` for the sum that it goes into.
  Powers powers = Powers::All;
};

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_FACTS_H
