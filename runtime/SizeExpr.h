// Integer expressions over a module's symbols, in the form that the runtime evaluates.

#ifndef OPWELD_RUNTIME_SIZEEXPR_H
#define OPWELD_RUNTIME_SIZEEXPR_H

#include "runtime/launcher/Abi.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace opweld {

/// A postfix program that leaves one value.
struct SizeExpr {
  using Step = SizeStep;
  using Op = Step::Op;

  std::vector<Step> steps{Step{}};

  static SizeExpr constant(int64_t value) { return {{{Op::Constant, value}}}; }
  static SizeExpr symbol(int64_t number) { return {{{Op::Symbol, number}}}; }
  bool operator==(const SizeExpr &) const = default;
};

/// Whether it leaves exactly one value and reads only symbols below `symbolCount`. The functions
/// below require that.
bool isWellFormed(const SizeExpr &expr, int64_t symbolCount);
/// Nothing if a step overflows 64 bits.
std::optional<int64_t> evaluate(const SizeExpr &expr, std::span<const int64_t> symbols);
/// In infix form, such as "(s0 * 4)".
std::string toString(const SizeExpr &expr);

/// The value of an expression that is a single constant.
std::optional<int64_t> asConstant(const SizeExpr &expr);
/// The symbol's number, for an expression that is a single symbol.
std::optional<int64_t> asSymbol(const SizeExpr &expr);

} // namespace opweld

#endif // OPWELD_RUNTIME_SIZEEXPR_H
