#include "ir/Size.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <limits>

namespace opweld::gk {
namespace {

/// Saturates, so that a size too large for any buffer stays too large.
int64_t applyToConstants(Size::Op op, int64_t a, int64_t b) {
  constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
  int64_t result = 0;
  switch (op) {
  case Size::Op::Add:
    if (llvm::AddOverflow(a, b, result))
      return a < 0 ? -kLargest : kLargest;
    return result;
  case Size::Op::Mul:
    if (llvm::MulOverflow(a, b, result))
      return (a < 0) != (b < 0) ? -kLargest : kLargest;
    return result;
  case Size::Op::FloorDiv:
    if (b == -1)
      return applyToConstants(Size::Op::Mul, a, b);
    return b == 0 ? 0 : llvm::divideFloorSigned(a, b);
  case Size::Op::Min:
    return std::min(a, b);
  case Size::Op::Max:
    return std::max(a, b);
  }
  llvm_unreachable("unknown size operation");
}

} // namespace

std::strong_ordering Size::Atom::operator<=>(const Atom &other) const {
  auto key = [](const Atom &atom) {
    return std::tuple(atom.operands.size(), atom.symbol, atom.op);
  };
  if (auto order = key(*this) <=> key(other); order != 0)
    return order;
  for (auto [mine, theirs] : llvm::zip(operands, other.operands))
    if (auto order = mine.compare(theirs); order != 0)
      return order;
  return std::strong_ordering::equal;
}

Size Size::symbol(unsigned number) { return fromTerms({{{{number, Op::FloorDiv, {}}}, 1}}); }

Size Size::fromTerms(std::vector<Term> unsorted) {
  llvm::sort(unsorted, [](const Term &a, const Term &b) {
    return a.atoms.size() != b.atoms.size() ? a.atoms.size() > b.atoms.size() : a.atoms < b.atoms;
  });
  Size result;
  std::vector<Term> merged;
  for (Term &term : unsorted) {
    if (term.atoms.empty())
      result.offset = applyToConstants(Op::Add, result.offset, term.coefficient);
    else if (!merged.empty() && merged.back().atoms == term.atoms)
      merged.back().coefficient =
          applyToConstants(Op::Add, merged.back().coefficient, term.coefficient);
    else
      merged.push_back(std::move(term));
  }
  llvm::erase_if(merged, [](const Term &term) { return term.coefficient == 0; });
  if (!merged.empty())
    result.terms = std::make_shared<const std::vector<Term>>(std::move(merged));
  return result;
}

std::vector<Size::Term> Size::allTerms() const {
  std::vector<Term> all = terms ? *terms : std::vector<Term>();
  if (offset != 0)
    all.push_back({{}, offset});
  return all;
}

Size operator+(const Size &left, const Size &right) {
  if (left.terms && right.terms) {
    std::vector<Size::Term> all = left.allTerms();
    llvm::append_range(all, right.allTerms());
    return Size::fromTerms(std::move(all));
  }
  Size sum = left.terms ? left : right;
  sum.offset = applyToConstants(Size::Op::Add, left.offset, right.offset);
  return sum;
}

Size operator*(const Size &left, const Size &right) {
  if (!left.terms && !right.terms)
    return applyToConstants(Size::Op::Mul, left.offset, right.offset);
  if (left == 1 || right == 1)
    return left == 1 ? right : left;
  std::vector<Size::Term> all;
  for (const Size::Term &a : left.allTerms())
    for (const Size::Term &b : right.allTerms()) {
      Size::Term &term = all.emplace_back();
      term.coefficient = applyToConstants(Size::Op::Mul, a.coefficient, b.coefficient);
      std::ranges::merge(a.atoms, b.atoms, std::back_inserter(term.atoms));
    }
  return Size::fromTerms(std::move(all));
}

Size Size::apply(Op op, const Size &left, const Size &right) {
  if (left.isConstant() && right.isConstant())
    return applyToConstants(op, left.offset, right.offset);
  switch (op) {
  case Op::Add:
    return left + right;
  case Op::Mul:
    return left * right;
  case Op::FloorDiv:
    if (left == 0 || right == 0)
      return 0;
    // A symbolic divisor may be 0 at run time, so only a constant one cancels.
    if (right.isConstant())
      if (std::optional<Size> whole = (left - left.offset).exactDiv(right))
        return *whole + floorDiv(left.offset, right);
    break;
  case Op::Min:
  case Op::Max:
    if ((left - right).isNonNegative())
      return op == Op::Min ? right : left;
    if ((right - left).isNonNegative())
      return op == Op::Min ? left : right;
    break;
  }
  return fromTerms({{{{0, op, {left, right}}}, 1}});
}

std::optional<unsigned> Size::asSymbol() const {
  if (!terms || offset != 0 || terms->size() != 1)
    return std::nullopt;
  const Term &term = terms->front();
  if (term.coefficient != 1 || term.atoms.size() != 1 || !term.atoms[0].operands.empty())
    return std::nullopt;
  return term.atoms[0].symbol;
}

unsigned Size::symbolCount() const {
  struct Count {
    unsigned constant(int64_t) const { return 0; }
    unsigned symbol(unsigned number) const { return number + 1; }
    unsigned apply(Op, unsigned a, unsigned b) const { return std::max(a, b); }
  };
  return fold(Count());
}

bool Size::isNonNegative() const {
  // −k·⌊a/k⌋ is at least −a. That shows that the last window of a strided slice lies in its source.
  for (const Term &term : terms ? llvm::ArrayRef(*terms) : llvm::ArrayRef<Term>()) {
    const Atom &atom = term.atoms.front();
    if (term.coefficient >= 0 || term.atoms.size() > 1 || atom.operands.empty() ||
        atom.op != Op::FloorDiv)
      continue;
    const Size &divisor = atom.operands.back();
    if (divisor.isConstant() && divisor.offset > 0 && term.coefficient % divisor.offset == 0)
      return (*this - fromTerms({term}) +
              atom.operands.front() * (term.coefficient / divisor.offset))
          .isNonNegative();
  }
  // −min(a, b) is at least −a and at least −b. Longer sums would have too many cases to try.
  if (terms && terms->size() <= 2)
    for (const Term &term : *terms) {
      const Atom &atom = term.atoms.front();
      if (term.coefficient < 0 && term.atoms.size() == 1 && !atom.operands.empty() &&
          atom.op == Op::Min)
        return llvm::any_of(atom.operands, [&](const Size &bound) {
          return (*this - fromTerms({term}) + bound * term.coefficient).isNonNegative();
        });
    }
  struct Sign {
    bool constant(int64_t value) const { return value >= 0; }
    bool symbol(unsigned) const { return true; }
    bool apply(Op op, bool a, bool b) const { return op == Op::Max ? a || b : a && b; }
  };
  return fold(Sign());
}

std::optional<Size> Size::exactDiv(const Size &divisor) const {
  if (divisor == 0)
    return std::nullopt;
  if (divisor == 1 || divisor == -1)
    return *this * divisor;
  if (isConstant() && divisor.isConstant())
    return offset % divisor.offset == 0 ? std::optional<Size>(offset / divisor.offset)
                                        : std::nullopt;
  // Long division: each step cancels the leading term of what is left.
  const Term lead = divisor.allTerms().front();
  Size quotient;
  for (Size rest = *this; rest != 0;) {
    Term top = rest.allTerms().front();
    if (top.coefficient % lead.coefficient != 0 || !std::ranges::includes(top.atoms, lead.atoms))
      return std::nullopt;
    Term factor{{}, top.coefficient / lead.coefficient};
    std::ranges::set_difference(top.atoms, lead.atoms, std::back_inserter(factor.atoms));
    Size step = fromTerms({factor});
    quotient += step;
    rest = rest - step * divisor;
  }
  return quotient;
}

Size Size::substitute(llvm::function_ref<Size(unsigned)> valueOf) const {
  struct Substitution {
    llvm::function_ref<Size(unsigned)> valueOf;
    Size constant(int64_t value) const { return value; }
    Size symbol(unsigned number) const { return valueOf(number); }
    Size apply(Op op, const Size &a, const Size &b) const { return Size::apply(op, a, b); }
  };
  return fold(Substitution{valueOf});
}

int64_t Size::estimate(llvm::ArrayRef<int64_t> symbols) const {
  auto valueOf = [&](unsigned n) { return n < symbols.size() ? symbols[n] : kTypicalSymbol; };
  Size value = substitute(valueOf);
  // A guess may be too small for a size such as s0 - 1000, and a negative cost would mislead.
  return (symbolCount() > symbols.size() ? max(value, 0 - value) : value).constant();
}

std::string Size::str() const {
  // Terms are products of atoms and an atom's operands are bracketed, so precedence never matters.
  struct Printer {
    std::string constant(int64_t value) const { return std::to_string(value); }
    std::string symbol(unsigned number) const { return "s" + std::to_string(number); }
    std::string apply(Op op, const std::string &a, const std::string &b) const {
      if (op == Op::Add)
        return b.front() == '-' ? a + " - " + b.substr(1) : a + " + " + b;
      if (op == Op::Mul)
        return a + " * " + b;
      const char *extreme = op == Op::Min ? "min(" : "max(";
      return (op == Op::FloorDiv ? "floordiv(" : extreme) + a + ", " + b + ")";
    }
  };
  return fold(Printer());
}

bool Size::operator==(const Size &other) const {
  return offset == other.offset &&
         (terms == other.terms || (terms && other.terms && *terms == *other.terms));
}

std::strong_ordering Size::compare(const Size &other) const {
  if (offset != other.offset || terms == other.terms)
    return offset <=> other.offset;
  if (!terms || !other.terms)
    return !!terms <=> !!other.terms;
  return *terms <=> *other.terms;
}

llvm::hash_code hash_value(const Size &size) { // NOLINT(readability-identifier-naming)
  struct Hash {
    llvm::hash_code constant(int64_t value) const { return llvm::hash_value(value); }
    llvm::hash_code symbol(unsigned number) const { return llvm::hash_combine('s', number); }
    llvm::hash_code apply(Size::Op op, llvm::hash_code a, llvm::hash_code b) const {
      return llvm::hash_combine(op, a, b);
    }
  };
  return size.fold(Hash());
}

Size product(llvm::ArrayRef<Size> sizes) {
  Size result = 1;
  for (const Size &size : sizes)
    result *= size;
  return result;
}

std::string toString(llvm::ArrayRef<Size> shape) {
  std::string text = "[";
  for (const Size &size : shape)
    text += (text.size() > 1 ? ", " : "") + size.str();
  return text + "]";
}

} // namespace opweld::gk
