// Integer expressions over a module's symbols, in the form that the runtime evaluates.

#ifndef OPWELD_RUNTIME_SIZEEXPR_H
#define OPWELD_RUNTIME_SIZEEXPR_H

#include <cstdint>
#include <vector>

namespace opweld {

/// A postfix program that leaves one value. FloorDiv by zero gives 0.
struct SizeExpr {
  enum class Op : uint8_t { Constant, Symbol, Add, Mul, FloorDiv, Min, Max };
  struct Step {
    Op op = Op::Constant;
    /// The value of a Constant or the number of a Symbol.
    int64_t operand = 0;
    bool operator==(const Step &) const = default;
  };

  std::vector<Step> steps{Step{}};

  static SizeExpr constant(int64_t value) { return {{{Op::Constant, value}}}; }
  static SizeExpr symbol(int64_t number) { return {{{Op::Symbol, number}}}; }
  bool operator==(const SizeExpr &) const = default;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_SIZEEXPR_H
