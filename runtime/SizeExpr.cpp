#include "runtime/SizeExpr.h"

#include "runtime/launcher/Bind.h"

#include <array>

namespace opweld {
namespace {

using Op = SizeExpr::Op;

std::string infix(Op op, const std::string &left, const std::string &right) {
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
  std::vector<int64_t> large(expr.steps.size() <= small.size() ? 0 : expr.steps.size());
  int64_t *stack = large.empty() ? small.data() : large.data();
  if (!launcher::evaluate({expr.steps.data(), expr.steps.size()}, symbols.data(), stack))
    return std::nullopt;
  return stack[0];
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
    stack.back() = infix(op, stack.back(), right);
  }
  return stack.back();
}

std::optional<int64_t> asConstant(const SizeExpr &expr) { return loneOperand(expr, Op::Constant); }

std::optional<int64_t> asSymbol(const SizeExpr &expr) { return loneOperand(expr, Op::Symbol); }

} // namespace opweld
