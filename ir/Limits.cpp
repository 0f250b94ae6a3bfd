#include "ir/Limits.h"

namespace opweld::gk {
namespace {

struct Length {
  int64_t operators = 0;
  int64_t terms = 1;

  static Length constant(int64_t) { return {}; }
  static Length symbol(unsigned) { return {}; }
  static Length apply(Size::Op op, Length a, Length b) {
    return {a.operators + b.operators + 1, op == Size::Op::Add ? a.terms + b.terms : 1};
  }
};

} // namespace

bool isSimple(llvm::ArrayRef<Size> sizes) {
  int64_t terms = 1;
  for (const Size &size : sizes) {
    Length length = size.fold(Length());
    terms *= length.terms;
    if (std::max(length.operators, terms) > kMaxOperators)
      return false;
  }
  return true;
}

} // namespace opweld::gk
