// What the evaluator lets pass, and above all what it does not.

#include "compiler/reference/Evaluator.h"
#include "ir/Graph.h"
#include "test/Catch.h"

#include "mlir/Parser/Parser.h"

#include <cmath>

using namespace mlir;
using namespace opweld;

namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
using Floats = std::vector<float>;

/// How `y` differs as the result of `op` on the vector `x`, whose type is `!x`. Empty if it passes.
std::string differenceOf(const std::string &op, const Floats &x, const Floats &y) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<gk::GkDialect, func::FuncDialect>();
  std::string text = "!x = tensor<" + std::to_string(x.size()) +
                     "xf32> func.func @main(%x: !x) { %y = " + op + " return }";
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text, &context);
  REQUIRE(module);
  Block &block = (*module->getOps<func::FuncOp>().begin()).front();
  reference::Tensors tensors({});
  tensors.place(block.getArgument(0), x.data());
  tensors.place(block.front().getResult(0), y.data());
  std::optional<reference::Difference> difference = reference::checkOp(&block.front(), tensors);
  return !difference ? ""
                     : std::to_string(difference->coordinates.front()) + ": " + difference->found +
                           ", not " + difference->expected;
}

bool passes(const std::string &op, const Floats &x, const Floats &y) {
  return differenceOf(op, x, y).empty();
}

float ulpsAbove(float x, int count) {
  return count == 0 ? x : ulpsAbove(std::nextafter(x, kInfinity), count - 1);
}

TEST_CASE("arithmetic must be correctly rounded") {
  std::string square = "gk.map mul %x, %x : !x";
  CHECK(passes(square, {0.1F, 1e30F, NAN}, {0.1F * 0.1F, kInfinity, -NAN}));
  CHECK(differenceOf(square, {2, 3, 4}, {4, ulpsAbove(9, 1), 0}) == "1: 9.00000095, not 9");
  CHECK(differenceOf(square, {0}, {-0.0F}) == "0: -0, not 0");
  CHECK(differenceOf(square, {2}, {NAN}) == "0: NaN, not 4");
}

TEST_CASE("a function may be 4 ulp off, and no more") {
  auto e = static_cast<float>(std::exp(1.0));
  CHECK(passes("gk.map exp %x : !x", {1}, {ulpsAbove(e, 4)}));
  CHECK_FALSE(passes("gk.map exp %x : !x", {1}, {ulpsAbove(e, 5)}));
}

TEST_CASE("a sum may be added in any order, but must have every term") {
  std::string sum = "gk.reduce sum %x over [0] : !x to tensor<1xf32>";
  CHECK(passes(sum, {1e8F, 1, -1e8F}, {0}));
  CHECK(passes(sum, {3e38F, 3e38F, -3e38F}, {kInfinity}));
  CHECK_FALSE(passes(sum, {1, 2, 3}, {kInfinity}));
  CHECK_FALSE(passes(sum, {1, kInfinity}, {NAN}));
  CHECK_FALSE(passes(sum, Floats(10000, 1), {9999}));
}

TEST_CASE("the sample of a large op reaches its last element") {
  Floats x(5'000'000, 1);
  Floats y = x;
  y.back() = 2;
  CHECK(differenceOf("gk.map abs %x : !x", x, y) == "4999999: 2, not 1");
}

} // namespace
