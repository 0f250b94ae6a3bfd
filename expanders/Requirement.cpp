#include "expanders/Requirement.h"

#include "ir/Limits.h"

namespace opweld::expanders {

Requirement &Requirement::that(bool condition) {
  canHold = canHold && condition;
  return *this;
}

Requirement &Requirement::equal(const Size &a, const Size &b) {
  if (!gk::isSimple(builder.symbols.resolve(a)) || !gk::isSimple(builder.symbols.resolve(b)))
    builder.decline("a check of run-time sizes takes more than {0} operators to compute",
                    gk::kMaxOperators);
  return that(canHold && builder.unify(a, b));
}

Requirement &Requirement::atMost(const Size &low, const Size &high) {
  Size room = builder.symbols.resolve(high - low);
  return equal(gk::max(room, 0), room);
}

Requirement &Requirement::multipleOf(int64_t divisor, const Size &size) {
  return equal(gk::floorDiv(builder.symbols.resolve(size), divisor) * divisor, size);
}

} // namespace opweld::expanders
