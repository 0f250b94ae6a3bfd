// What is known about the NaNs that a value may hold.

#ifndef OPWELD_CODEGEN_COMMON_MATH_NANS_H
#define OPWELD_CODEGEN_COMMON_MATH_NANS_H

#include <cstdint>

namespace opweld::codegen {

/// A short NaN has none of the bits that bfloat16 lacks, so rounding it needs no care.
enum class Nans : uint8_t { Any, Short };

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_NANS_H
