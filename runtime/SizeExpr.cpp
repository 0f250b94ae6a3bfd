#include "runtime/SizeExpr.h"

#include <algorithm>
#include <array>

namespace opweld {
namespace {

using Op = SizeExpr::Op;

std::optional<int64_t> floorDivide(int64_t left, int64_t right) {
  if (right == 0)
    return 0;
  if (left == INT64_MIN && right == -1)
    return std::nullopt;
  bool roundedUp = left % right != 0 && (left < 0) != (right < 0);
  return left / right - (roundedUp ? 1 : 0);
}

std::optional<int64_t> combine(Op op, int64_t left, int64_t right) {
  int64_t result = 0;
  switch (op) {
  case Op::Add:
    return __builtin_add_overflow(left, right, &result) ? std::nullopt : std::optional(result);
  case Op::Mul:
    return __builtin_mul_overflow(left, right, &result) ? std::nullopt : std::optional(result);
  case Op::FloorDiv:
    return floorDivide(left, right);
  case Op::Min:
    return std::min(left, right);
  default:
    return std::max(left, right);
  }
}

std::optional<int64_t> evaluateOn(std::span<int64_t> stack, const SizeExpr &expr,
                                  std::span<const int64_t> symbols) {
  size_t depth = 0;
  for (auto [op, operand] : expr.steps) {
    if (op == Op::Constant || op == Op::Symbol) {
      stack[depth++] = op == Op::Constant ? operand : symbols[operand];
      continue;
    }
    --depth;
    std::optional<int64_t> value = combine(op, stack[depth - 1], stack[depth]);
    if (!value)
      return std::nullopt;
    stack[depth - 1] = *value;
  }
  return stack[0];
}

std::string spell(Op op, const std::string &left, const std::string &right) {
  if (op == Op::Min || op == Op::Max)
    return (op == Op::Min ? "min(" : "max(") + left + ", " + right + ")";
  if (op == Op::FloorDiv)
    return "(" + left + " / " + right + ")";
  return "(" + left + (op == Op::Add ? " + " : " * ") + right + ")";
}

std::optional<int64_t> loneOperand(const SizeExpr &expr, Op op) {
  if (expr.steps.size() != 1 || expr.steps[0].op != op)
    return std::nullopt;
  return expr.steps[0].operand;
}

} // namespace

bool isWellFormed(const SizeExpr &expr, int64_t symbolCount) {
  int64_t depth = 0;
  for (auto [op, operand] : expr.steps) {
    if (op > Op::Max || (op == Op::Symbol && (operand < 0 || operand >= symbolCount)))
      return false;
    depth += op == Op::Constant || op == Op::Symbol ? 1 : -1;
    if (depth < 1)
      return false;
  }
  return depth == 1;
}

std::optional<int64_t> evaluate(const SizeExpr &expr, std::span<const int64_t> symbols) {
  std::array<int64_t, 32> small;
  if (expr.steps.size() <= small.size())
    return evaluateOn(small, expr, symbols);
  std::vector<int64_t> large(expr.steps.size());
  return evaluateOn(large, expr, symbols);
}

std::string toString(const SizeExpr &expr) {
  std::vector<std::string> stack;
  for (auto [op, operand] : expr.steps) {
    if (op == Op::Constant || op == Op::Symbol) {
      stack.push_back((op == Op::Symbol ? "s" : "") + std::to_string(operand));
      continue;
    }
    std::string right = std::move(stack.back());
    stack.pop_back();
    stack.back() = spell(op, stack.back(), right);
  }
  return stack.back();
}

std::optional<int64_t> asConstant(const SizeExpr &expr) { return loneOperand(expr, Op::Constant); }

std::optional<int64_t> asSymbol(const SizeExpr &expr) { return loneOperand(expr, Op::Symbol); }

} // namespace opweld
