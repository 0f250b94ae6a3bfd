// Runs one elementwise op on columns of numbers, and checks what it gives.

#ifndef OPWELD_TEST_CODEGEN_MATH_EVALUATE_H
#define OPWELD_TEST_CODEGEN_MATH_EVALUATE_H

#include "test/codegen/math/Kernel.h"

namespace opweld::test {

/// The op on `count` operands of `type`, with a result of that type.
OneOp uniformOp(const std::string &kind, const Element &type, size_t count);

/// The results on this CPU. Also requires the same bits from the baseline and from one-element
/// tensors, NaN payloads aside.
Column evaluate(const OneOp &op, const std::vector<Column> &operands);

/// Takes the first operand and the last.
using Reference = std::function<Number(Number, Number)>;

/// Requires the bits of `reference`, rounded to the result's type.
void requireExact(const OneOp &op, const std::vector<Column> &operands, const Reference &reference);

/// Requires an error of at most `bound` ulp, and the right zeros, infinities and NaNs.
void requireWithin(Number bound, const OneOp &op, const std::vector<Column> &operands,
                   const Reference &reference);

} // namespace opweld::test

#endif // OPWELD_TEST_CODEGEN_MATH_EVALUATE_H
