#include "ir/Size.h"
#include "ir/Ops.h"
#include "test/Catch.h"

#include "mlir/AsmParser/AsmParser.h"

#include <array>
#include <cmath>
#include <random>

using namespace opweld::gk;

namespace {

constexpr int kTrials = 2000;
constexpr unsigned kSymbols = 3;

/// Random sizes, each with the value that plain integers give it for `symbols`.
class Sizes {
public:
  explicit Sizes(unsigned seed) : random(seed) {
    for (int64_t &symbol : symbols)
      symbol = between(0, 6);
  }

  std::pair<Size, int64_t> next(int depth = 3) {
    if (depth == 0 || between(0, 4) == 0) {
      int64_t number = between(0, kSymbols - 1);
      int64_t constant = between(-4, 6);
      return between(0, 1) ? std::pair(Size::symbol(number), symbols[number])
                           : std::pair(Size(constant), constant);
    }
    auto [a, x] = next(depth - 1);
    auto [b, y] = next(depth - 1);
    switch (between(0, 5)) {
    case 0:
      return {a + b, x + y};
    case 1:
      return {a - b, x - y};
    case 2:
      return {a * b, x * y};
    case 3:
      return {floorDiv(a, b), y == 0 ? 0 : std::llround(std::floor(double(x) / double(y)))};
    case 4:
      return {min(a, b), std::min(x, y)};
    default:
      return {max(a, b), std::max(x, y)};
    }
  }
  Size any() { return next(2).first; }

  std::array<int64_t, kSymbols> symbols{};

private:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }

  std::mt19937 random;
};

} // namespace

TEST_CASE("simplifying a size keeps its value, and a claimed sign holds") {
  for (int seed = 0; seed < kTrials; ++seed) {
    Sizes sizes(seed);
    auto [size, value] = sizes.next();
    CAPTURE(seed, size.str());
    REQUIRE(size.estimate(sizes.symbols) == value);
    REQUIRE((!size.isNonNegative() || value >= 0));
  }
}

TEST_CASE("equal polynomials are equal sizes") {
  for (int seed = 0; seed < kTrials; ++seed) {
    Sizes sizes(seed);
    Size a = sizes.any();
    Size b = sizes.any();
    Size c = sizes.any();
    CAPTURE(a.str(), b.str(), c.str());
    REQUIRE(a * (b + c) == c * a + b * a);
    REQUIRE((a * b) * c == a * (b * c));
    REQUIRE((a + b) - b == a);
    REQUIRE(size_t(hash_value(a * (b + c))) == size_t(hash_value(c * a + b * a)));
    REQUIRE(std::is_eq(a.compare(b)) == (a == b));
    REQUIRE(std::is_lt(a.compare(b)) == std::is_gt(b.compare(a)));
  }
}

TEST_CASE("exact division undoes a product and claims nothing else") {
  for (int seed = 0; seed < kTrials; ++seed) {
    Sizes sizes(seed);
    Size a = sizes.any();
    Size b = sizes.any();
    CAPTURE(a.str(), b.str());
    REQUIRE((a * b).exactDiv(b) == (b == 0 ? std::nullopt : std::optional(a)));
    if (std::optional<Size> quotient = a.exactDiv(b))
      REQUIRE(*quotient * b == a);
  }
}

TEST_CASE("a printed size reads back as itself") {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<GkDialect>();
  for (int seed = 0; seed < kTrials; ++seed) {
    Size size = Sizes(seed).next().first;
    CAPTURE(size.str());
    REQUIRE(mlir::parseAttribute("#gk.size<" + size.str() + ">", &context) ==
            SizeAttr::get(&context, size));
  }
}

TEST_CASE("a symbolic divisor does not cancel, because it may be zero") {
  Size n = Size::symbol(0);
  CHECK(floorDiv(n * 8 + 3, 4) == n * 2);
  CHECK(floorDiv(n * 8, n).estimate({0}) == 0);
}

TEST_CASE("a size too large for any buffer stays too large") {
  Size huge = int64_t(1) << 40;
  CHECK(huge * huge + 1 == INT64_MAX);
  CHECK((Size::symbol(0) * huge).estimate({huge.constant()}) == INT64_MAX);
}

TEST_CASE("a guess at the symbols never makes a size negative") {
  Size rest = Size::symbol(0) - 1000;
  CHECK(rest.estimate() > 0);
  CHECK(rest.estimate({0}) == -1000);
}

TEST_CASE("the last window of a strided slice is known to lie in its source") {
  Size length = Size::symbol(0);
  Size lastStart = floorDiv(length - 3, 2) * 2;
  CHECK((length - (lastStart + 3)).isNonNegative());
  CHECK(!(length - (lastStart + 4)).isNonNegative());
}

TEST_CASE("a minimum is known to be at most each of its operands") {
  Size length = Size::symbol(0);
  Size head = min(length, 512);
  CHECK((length - head).isNonNegative());
  CHECK((512 - head).isNonNegative());
  CHECK(!(511 - head).isNonNegative());
}
