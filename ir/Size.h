// Sizes, strides and offsets that may depend on run-time symbols.

#ifndef OPWELD_IR_SIZE_H
#define OPWELD_IR_SIZE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace opweld::gk {

/// A polynomial with integer coefficients over symbols, which are never negative, and over floor
/// divisions, minima and maxima of other sizes. The form is canonical, so equal polynomials
/// compare equal. A constant allocates nothing.
class Size {
public:
  enum class Op : uint8_t { Add, Mul, FloorDiv, Min, Max };

  Size(int64_t constant = 0) : offset(constant) {}
  static Size symbol(unsigned number);
  static Size apply(Op op, const Size &left, const Size &right);

  bool isConstant() const { return !terms; }
  /// The term without symbols: the whole value if `isConstant()`.
  int64_t constant() const { return offset; }
  std::optional<unsigned> asSymbol() const;
  /// One more than the highest symbol number in it.
  unsigned symbolCount() const;
  /// True only if that holds for all values of the symbols.
  bool isNonNegative() const;

  /// The quotient, if the division is exact for all values of the symbols.
  std::optional<Size> exactDiv(const Size &divisor) const;
  Size substitute(llvm::function_ref<Size(unsigned)> valueOf) const;
  /// The value for `symbols`. Those past its end count as `kTypicalSymbol`. Saturates.
  int64_t estimate(llvm::ArrayRef<int64_t> symbols = {}) const;
  static constexpr int64_t kTypicalSymbol = 256;

  /// Rebuilds the expression from `algebra.constant(n)`, `.symbol(n)` and `.apply(op, a, b)`.
  template <typename Algebra>
  auto fold(Algebra &&algebra) const -> decltype(algebra.constant(0));

  std::string str() const;

  friend Size operator+(const Size &left, const Size &right);
  friend Size operator*(const Size &left, const Size &right);
  friend Size operator-(const Size &left, const Size &right) { return left + right * -1; }
  Size &operator+=(const Size &other) { return *this = *this + other; }
  Size &operator*=(const Size &other) { return *this = *this * other; }
  bool operator==(const Size &other) const;
  /// An arbitrary total order for containers. It says nothing about the values.
  std::strong_ordering compare(const Size &other) const;
  friend llvm::hash_code hash_value(const Size &size); // NOLINT(readability-identifier-naming)

private:
  /// A symbol if it has no operands, else `op` applied to the two of them.
  struct Atom {
    unsigned symbol = 0;
    Op op = Op::FloorDiv;
    std::vector<Size> operands;
    std::strong_ordering operator<=>(const Atom &other) const;
    bool operator==(const Atom &other) const { return (*this <=> other) == 0; }
  };
  struct Term {
    /// Sorted.
    std::vector<Atom> atoms;
    int64_t coefficient = 0;
    auto operator<=>(const Term &) const = default;
  };

  static Size fromTerms(std::vector<Term> unsorted);
  /// All terms, the highest degree first and the constant last.
  std::vector<Term> allTerms() const;

  int64_t offset = 0;
  std::shared_ptr<const std::vector<Term>> terms;
};

/// Division by zero gives 0.
inline Size floorDiv(const Size &a, const Size &b) { return Size::apply(Size::Op::FloorDiv, a, b); }
inline Size ceilDiv(const Size &a, const Size &b) { return floorDiv(a + b - 1, b); }
inline Size alignUp(const Size &a, int64_t multiple) { return ceilDiv(a, multiple) * multiple; }
inline Size min(const Size &a, const Size &b) { return Size::apply(Size::Op::Min, a, b); }
inline Size max(const Size &a, const Size &b) { return Size::apply(Size::Op::Max, a, b); }

using Shape = llvm::SmallVector<Size, 4>;

inline llvm::hash_code hash_value(const Shape &shape) { // NOLINT(readability-identifier-naming)
  return llvm::hash_combine_range(shape);
}

/// 1 if `size` is above `bound`, and else 0. Both must be at least 0.
inline Size exceeds(const Size &size, const Size &bound) {
  return min(floorDiv(size, bound + 1), 1);
}

Size product(llvm::ArrayRef<Size> sizes);
/// Such as "[s0, 768]".
std::string toString(llvm::ArrayRef<Size> shape);

template <typename Algebra>
auto Size::fold(Algebra &&algebra) const -> decltype(algebra.constant(0)) {
  using Value = decltype(algebra.constant(0));
  if (!terms)
    return algebra.constant(offset);
  auto foldAtom = [&](const Atom &atom) -> Value {
    if (atom.operands.empty())
      return algebra.symbol(atom.symbol);
    Value left = atom.operands[0].fold(algebra);
    return algebra.apply(atom.op, left, atom.operands[1].fold(algebra));
  };
  auto foldTerm = [&](const Term &term) -> Value {
    Value result = foldAtom(term.atoms.front());
    for (const Atom &atom : llvm::ArrayRef(term.atoms).drop_front())
      result = algebra.apply(Op::Mul, result, foldAtom(atom));
    return term.coefficient == 1
               ? result
               : algebra.apply(Op::Mul, result, algebra.constant(term.coefficient));
  };
  Value sum = foldTerm(terms->front());
  for (const Term &term : llvm::ArrayRef(*terms).drop_front())
    sum = algebra.apply(Op::Add, sum, foldTerm(term));
  return offset == 0 ? sum : algebra.apply(Op::Add, sum, algebra.constant(offset));
}

} // namespace opweld::gk

#endif // OPWELD_IR_SIZE_H
