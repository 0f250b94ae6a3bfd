#include "expanders/Symbols.h"

#include "test/Catch.h"

using namespace opweld::expanders;

namespace {

struct Solver : Symbols {
  bool equate(const Size &a, const Size &b) { return unify(a, b, mlir::UnknownLoc::get(&context)); }
  std::string valueOf(const Size &size) const { return resolve(size).str(); }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
};

} // namespace

TEST_CASE("a constant reaches the far end of a long chain of equal symbols") {
  Solver solver;
  Size first = solver.fresh();
  Size last = first;
  for (int k = 0; k < 10'000; ++k) {
    Size next = solver.fresh();
    solver.equate(last, next);
    last = next;
  }
  REQUIRE(solver.equate(last, 7));
  CHECK(solver.valueOf(first) == "7");
  CHECK(!solver.equate(first, 8));
}

TEST_CASE("a linear equality is solved only if its root is whole and not negative") {
  Solver solver;
  Size n = solver.fresh();
  CHECK(!solver.equate(n * 4, 6));
  CHECK(!solver.equate(n + 3, 1));
  REQUIRE(solver.equate(n * 4, 12));
  CHECK(solver.valueOf(n) == "3");
}

TEST_CASE("repeated squaring does not blow up the expressions") {
  Solver solver;
  Size first = solver.fresh();
  Size last = first;
  for (int k = 0; k < 64; ++k) {
    Size root = solver.fresh();
    REQUIRE(solver.equate(last, root * root));
    last = root;
  }
  CHECK(solver.valueOf(first) == "s1 * s1");
}
