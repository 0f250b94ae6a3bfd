#ifndef OPWELD_CODEGEN_CPU_EMIT_SMALLDIVISOR_H
#define OPWELD_CODEGEN_CPU_EMIT_SMALLDIVISOR_H

#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// Divides by a size with one multiplication. Exact while dividend · divisor is below 2^32.
class SmallDivisor {
public:
  SmallDivisor(Emitter &e, const gk::Size &size)
      : divisor(e.size(size)), reciprocal(e.size(ceilDiv(kOne, size))) {}

  Int quotient(const Int &dividend) const {
    return llvm::isPowerOf2_64(divisor.known().value_or(0)) ? dividend / divisor
                                                            : dividend * reciprocal / kOne;
  }
  Int remainder(const Int &dividend) const { return dividend - quotient(dividend) * divisor; }

private:
  static constexpr int64_t kOne = int64_t(1) << 32;

  Int divisor, reciprocal;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_EMIT_SMALLDIVISOR_H
