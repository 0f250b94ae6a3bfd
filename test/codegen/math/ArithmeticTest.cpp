// The functions that have one right answer.

#include "test/Catch.h"
#include "test/codegen/math/Evaluate.h"

#include <cmath>

namespace opweld::test {

using Integer = __int128;

static Number maximum(Number x, Number y) {
  if (std::isnan(x) || std::isnan(y))
    return kNan;
  return x > y || (x == y && std::signbit(y)) ? x : y;
}

static Number minimum(Number x, Number y) { return -maximum(-x, -y); }

static Number sign(Number x, Number) { return std::isnan(x) ? x : Number((x > 0) - (x < 0)); }

/// NumPy's `divmod`, with every step rounded to `Real`.
template <typename Real>
static std::pair<Real, Real> floorDivMod(Real x, Real y) {
  Real rest = std::fmod(x, y);
  if (y == 0)
    return {x / y, rest};
  Real quotient = (x - rest) / y;
  if (rest == 0) {
    rest = std::copysign(Real(0), y);
  } else if ((rest < 0) != (y < 0)) {
    rest += y;
    quotient -= 1;
  }
  if (quotient == 0)
    return {std::copysign(Real(0), x / y), rest};
  Real whole = std::floor(quotient);
  return {quotient - whole > Real(0.5) ? whole + 1 : whole, rest};
}

/// `Real` is the type that `type` is computed in.
template <typename Real>
static void requireFloatArithmetic(const Element &type) {
  std::vector<Column> pairs = samplePairs(type, 3000);
  auto binary = [&](const char *kind, Real (*reference)(Real, Real)) {
    requireExact(uniformOp(kind, type, 2), pairs, reference);
  };
  binary("add", [](Real x, Real y) { return x + y; });
  binary("sub", [](Real x, Real y) { return x - y; });
  binary("mul", [](Real x, Real y) { return x * y; });
  binary("div", [](Real x, Real y) { return x / y; });
  binary("mod", [](Real x, Real y) { return std::fmod(x, y); });
  binary("floor_div", [](Real x, Real y) { return floorDivMod(x, y).first; });
  binary("floor_mod", [](Real x, Real y) { return floorDivMod(x, y).second; });
  requireExact(uniformOp("fma", type, 3), {pairs[0], pairs[0], pairs[1]},
               [](Real x, Real z) { return std::fma(x, x, z); });

  auto unary = [&](const char *kind, Real (*reference)(Real)) {
    requireExact(uniformOp(kind, type, 1), {pairs[0]}, [&](Real x, Real) { return reference(x); });
  };
  unary("neg", [](Real x) { return -x; });
  unary("abs", [](Real x) { return std::abs(x); });
  unary("sign", [](Real x) { return Real(sign(x, x)); });
  unary("floor", [](Real x) { return std::floor(x); });
  unary("round", [](Real x) { return std::rint(x); });
  unary("sqrt", [](Real x) { return std::sqrt(x); });
  unary("rsqrt", [](Real x) { return 1 / std::sqrt(x); });
}

TEST_CASE("float arithmetic has the bits of IEEE 754, C and NumPy") {
  for (const Element &type : {kF16, kBF16, kF32})
    requireFloatArithmetic<float>(type);
  requireFloatArithmetic<double>(kF64);
}

static Integer quotient(Integer x, Integer y) { return y == 0 ? 0 : x / y; }
static Integer rest(Integer x, Integer y) { return y == 0 ? 0 : x % y; }
static Integer flooredRest(Integer x, Integer y) { return rest(rest(x, y) + y, y); }
static Integer flooredQuotient(Integer x, Integer y) { return quotient(x - flooredRest(x, y), y); }
static Integer product(Integer x, Integer y) { return uint64_t(x) * uint64_t(y); }

static Integer power(Integer x, Integer y) {
  if (y < 0)
    return x == 1 || x == -1 ? power(x, -y) : 0;
  return y == 0 ? 1 : product(power(product(x, x), y / 2), y % 2 ? x : 1);
}

static Reference wrapping(const Element &type, Integer (*exact)(Integer, Integer)) {
  return [=](Number x, Number y) { return type.wrap(exact(Integer(x), Integer(y))); };
}

TEST_CASE("integer arithmetic wraps, and division by zero gives 0") {
  for (const Element &type : kIntegers) {
    std::vector<Column> pairs = samplePairs(type, 3000);
    auto binary = [&](const char *kind, Integer (*exact)(Integer, Integer)) {
      requireExact(uniformOp(kind, type, 2), pairs, wrapping(type, exact));
    };
    binary("add", [](Integer x, Integer y) { return x + y; });
    binary("sub", [](Integer x, Integer y) { return x - y; });
    binary("mul", product);
    binary("div", quotient);
    binary("mod", rest);
    binary("floor_div", flooredQuotient);
    binary("floor_mod", flooredRest);
    binary("pow", power);

    auto unary = [&](const char *kind, Integer (*exact)(Integer, Integer)) {
      requireExact(uniformOp(kind, type, 1), {pairs[0]}, wrapping(type, exact));
    };
    unary("neg", [](Integer x, Integer) { return -x; });
    unary("abs", [](Integer x, Integer) { return x < 0 ? -x : x; });
    requireExact(uniformOp("sign", type, 1), {pairs[0]}, sign);
  }
}

TEST_CASE("integer division by a constant never traps") {
  for (const Element &type : {kIntegers[0], kIntegers[2], kIntegers[6]}) {
    Column x = type.samples(200);
    for (Number y : {type.wrap(0), type.wrap(-1), type.wrap(7)})
      requireExact({"floor_div", {{type}, {type, y}}, type}, {x, Column(x.size(), y)},
                   wrapping(type, flooredQuotient));
  }
}

TEST_CASE("max and min pass NaN on and order the zeros") {
  for (const Element &type : allElements()) {
    std::vector<Column> pairs = samplePairs(type, 200);
    requireExact(uniformOp("max", type, 2), pairs, maximum);
    requireExact(uniformOp("min", type, 2), pairs, minimum);
  }
}

TEST_CASE("max and min against a constant pass NaN on and order the zeros") {
  Column x = kF32.specials();
  for (Number bound : {0.0L, -0.0L, 6.0L, -kInfinity, kNan}) {
    Column y(x.size(), bound);
    requireExact({"max", {{kF32}, {kF32, bound}}, kF32}, {x, y}, maximum);
    requireExact({"min", {{kF32, bound}, {kF32}}, kF32}, {y, x}, minimum);
  }
}

TEST_CASE("comparisons respect signedness, and only ne holds for NaN") {
  for (const Element &type : {kBool, kIntegers[0], kIntegers[4], kIntegers[7], kF16, kF64}) {
    auto compare = [&](const char *kind, const Reference &reference) {
      requireExact({kind, {{type}, {type}}, kBool}, samplePairs(type, 200), reference);
    };
    compare("eq", std::equal_to());
    compare("ne", std::not_equal_to());
    compare("lt", std::less());
    compare("le", std::less_equal());
    compare("gt", std::greater());
    compare("ge", std::greater_equal());
  }
}

TEST_CASE("the largest float is finite, and NaN is not infinite") {
  for (const Element &type : kFloats) {
    auto classify = [&](const char *kind, const Reference &reference) {
      requireExact({kind, {{type}}, kBool}, {type.specials()}, reference);
    };
    classify("is_nan", [](Number x, Number) { return std::isnan(x); });
    classify("is_inf", [](Number x, Number) { return std::isinf(x); });
    classify("is_finite", [](Number x, Number) { return std::isfinite(x); });
  }
}

TEST_CASE("and, or and not follow their truth tables") {
  std::vector<Column> pairs = samplePairs(kBool, 0);
  requireExact(uniformOp("and", kBool, 2), pairs, std::logical_and());
  requireExact(uniformOp("or", kBool, 2), pairs, std::logical_or());
  requireExact(uniformOp("not", kBool, 1), {pairs[0]}, [](Number x, Number) { return x == 0; });
}

TEST_CASE("select ignores the operand that it does not choose") {
  for (const Element &type : allElements()) {
    Column y = type.samples(100);
    Column conditions = kBool.samples(y.size());
    conditions.resize(y.size());
    Number other = type.specials().back();
    requireExact({"select", {{kBool}, {type}, {type}}, type},
                 {conditions, Column(y.size(), other), y},
                 [&](Number condition, Number y) { return condition != 0 ? other : y; });
  }
}

} // namespace opweld::test
