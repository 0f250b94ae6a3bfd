#include "runtime/SymbolText.h"

#include "runtime/SizeExpr.h"

namespace opweld {
namespace {

using Op = SizeExpr::Op;

/// Parses a size as the compiler prints it, from the front of `rest`.
struct SizeParser {
  static constexpr int kMaxDepth = 64;

  bool take(std::string_view token) {
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  bool number(Op op) {
    if (rest.empty())
      return false;
    size_t sign = rest.size() > 1 && rest.front() == '-' ? 1 : 0;
    const char *end = rest.data() + sign + firstWordLength(rest.substr(sign));
    int64_t value = 0;
    auto [stop, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc() || stop != end)
      return false;
    rest.remove_prefix(end - rest.data());
    formula.steps.push_back({op, value});
    return true;
  }

  bool factor(int depth) {
    for (auto [name, op] :
         {std::pair("floordiv(", Op::FloorDiv), {"min(", Op::Min}, {"max(", Op::Max}})
      if (take(name))
        return sum(depth + 1) && take(", ") && sum(depth + 1) && take(")") && apply(op);
    if (take("("))
      return sum(depth + 1) && take(")");
    return number(take("s") ? Op::Symbol : Op::Constant);
  }

  bool product(int depth) {
    bool isRead = factor(depth);
    while (isRead && take(" * "))
      isRead = factor(depth) && apply(Op::Mul);
    return isRead;
  }

  bool sum(int depth) {
    bool isRead = depth < kMaxDepth && product(depth);
    while (isRead) {
      bool subtracts = take(" - ");
      if (!subtracts && !take(" + "))
        break;
      isRead = product(depth);
      if (subtracts)
        formula.steps.insert(formula.steps.end(), {{Op::Constant, -1}, {Op::Mul}});
      apply(Op::Add);
    }
    return isRead;
  }

  bool apply(Op op) {
    formula.steps.push_back({op});
    return true;
  }

  std::string_view rest;
  SizeExpr formula;
};

} // namespace

std::string withValues(std::string_view message, std::span<const int64_t> symbols) {
  std::string result;
  while (!message.empty()) {
    SizeParser parser{message};
    parser.formula.steps.clear();
    bool isFormula = parser.sum(0) && !asConstant(parser.formula) &&
                     isWellFormed(parser.formula, std::ssize(symbols));
    std::optional<int64_t> value = isFormula ? evaluate(parser.formula, symbols) : std::nullopt;
    size_t length = value ? message.size() - parser.rest.size() : firstWordLength(message);
    result += value ? std::to_string(*value) : std::string(message.substr(0, length));
    message.remove_prefix(length);
  }
  return result;
}

} // namespace opweld
