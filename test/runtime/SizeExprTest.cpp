#include "test/runtime/Images.h"

using namespace opweld;
using namespace opweld::test;
using Op = SizeExpr::Op;

static std::optional<int64_t> compute(int64_t left, Op op, int64_t right) {
  return evaluate(join(SizeExpr::symbol(0), op, number(right)), std::array{left});
}

TEST_CASE("size division rounds down, and by zero gives zero") {
  CHECK(compute(7, Op::FloorDiv, 2) == 3);
  CHECK(compute(-7, Op::FloorDiv, 2) == -4);
  CHECK(compute(7, Op::FloorDiv, -2) == -4);
  CHECK(compute(-8, Op::FloorDiv, -2) == 4);
  CHECK(compute(7, Op::FloorDiv, 0) == 0);
}

TEST_CASE("a size that overflows has no value") {
  CHECK_FALSE(compute(INT64_MAX, Op::Add, 1));
  CHECK_FALSE(compute(int64_t{1} << 32, Op::Mul, int64_t{1} << 31));
  CHECK_FALSE(compute(INT64_MIN, Op::FloorDiv, -1));
  CHECK(compute(INT64_MAX, Op::Min, 1) == 1);
  CHECK(compute(INT64_MAX, Op::Max, 1) == INT64_MAX);
}

TEST_CASE("a size expression may nest deeply") {
  SizeExpr sum = number(0);
  for (int i = 1; i <= 200; ++i)
    sum = join(number(i), Op::Add, sum);
  CHECK(evaluate(sum, {}) == 20100);
}

TEST_CASE("a size expression must leave one value and read known symbols") {
  CHECK(isWellFormed(SizeExpr::symbol(1), 2));
  CHECK_FALSE(isWellFormed(SizeExpr::symbol(2), 2));
  CHECK_FALSE(isWellFormed(SizeExpr::symbol(-1), 2));
  CHECK_FALSE(isWellFormed({.steps = {}}, 0));
  CHECK_FALSE(isWellFormed({{{Op::Constant, 1}, {Op::Constant, 1}}}, 0));
  CHECK_FALSE(isWellFormed({{{Op::Constant, 1}, {Op::Add, 0}, {Op::Constant, 1}}}, 0));
}
