#include "ir/kernel/Factors.h"
#include "test/Catch.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <random>

using namespace opweld::gk;

namespace {

Layout layoutOf(Factors &factors, const Shape &shape) {
  Layout layout;
  for (const Size &size : shape)
    llvm::append_range(layout, factors.fresh(size));
  return layout;
}

std::string extents(const Factors &factors, const Layout &layout) {
  return toString(llvm::map_to_vector(factors.resolve(layout),
                                      [&](unsigned factor) { return factors.extentOf(factor); }));
}

} // namespace

TEST_CASE("tying two shapes splits both into their common factors") {
  Factors factors;
  Layout a = layoutOf(factors, {6, 1, 20});
  Layout b = layoutOf(factors, {2, 12, 5});
  REQUIRE(factors.tie(a, b));
  CHECK(extents(factors, a) == "[2, 3, 4, 5]");
  CHECK(factors.resolve(a) == factors.resolve(b));
}

TEST_CASE("a tie without common factors fails and changes nothing") {
  Factors factors;
  Layout a = layoutOf(factors, {6, 4, 10});
  Layout b = layoutOf(factors, {4, 6, 2, 5});
  CHECK_FALSE(factors.tie(a, b));
  CHECK(factors.resolve(a) == a);
  CHECK(factors.resolve(b) == b);
}

TEST_CASE("run-time sizes are factors too") {
  Size n = Size::symbol(0);
  Size m = Size::symbol(1);
  Factors factors;
  Layout a = layoutOf(factors, {n, m * 8});
  REQUIRE(factors.tie(a, layoutOf(factors, {n * m * 2, 4})));
  CHECK(extents(factors, a) == "[s0, s1 * 2, 4]");
  CHECK_FALSE(factors.tie(layoutOf(factors, {n, m}), layoutOf(factors, {m, n})));
}

TEST_CASE("a cut gives each part its factors, and later splits reach them") {
  Factors factors;
  Layout whole = factors.fresh(24);
  llvm::SmallVector<Layout> parts =
      factors.cut(whole, {2, 1, 12}).value_or(llvm::SmallVector<Layout>());
  REQUIRE(parts.size() == 3);
  REQUIRE(factors.cut(whole, {8, 3}));
  CHECK(extents(factors, parts[0]) == "[2]");
  CHECK(parts[1].empty());
  CHECK(extents(factors, parts[2]) == "[4, 3]");
  CHECK_FALSE(factors.cut(whole, {3, 8}));
}

TEST_CASE("all groupings of one list of factors can be tied") {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    Shape digits;
    for (int k = 0; k < 6; ++k)
      digits.push_back(random() % 4 == 0 ? Size::symbol(random() % 2)
                                         : Size(int(random() % 5) + 1));
    Factors factors;
    Layout first = factors.fresh(product(digits));
    for (int grouping = 0; grouping < 4; ++grouping) {
      Shape shape{1};
      for (const Size &digit : digits)
        (random() % 2 ? shape.back() : shape.emplace_back(1)) *= digit;
      CAPTURE(seed, toString(shape));
      Layout other = layoutOf(factors, shape);
      REQUIRE(factors.tie(first, other));
      REQUIRE(factors.resolve(first) == factors.resolve(other));
    }
  }
}
