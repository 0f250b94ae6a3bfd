// The functions that approximate, against the C library's long double ones.

#include "test/Catch.h"
#include "test/codegen/math/Evaluate.h"

#include <cmath>
#include <numbers>

namespace opweld::test {

namespace {
struct Unary {
  const char *kind;
  Number (*exact)(Number);
};
} // namespace

static constexpr std::array<Unary, 15> kUnaries = {{{"exp", expl},
                                                    {"expm1", expm1l},
                                                    {"log", logl},
                                                    {"log2", log2l},
                                                    {"log10", log10l},
                                                    {"log1p", log1pl},
                                                    {"tanh", tanhl},
                                                    {"erf", erfl},
                                                    {"sin", sinl},
                                                    {"cos", cosl},
                                                    {"asin", asinl},
                                                    {"acos", acosl},
                                                    {"atan", atanl},
                                                    {"asinh", asinhl},
                                                    {"acosh", acoshl}}};

/// A 16-bit result is an f32 one, rounded once more.
static Number boundFor(const Element &type) { return type.bits == 16 ? 0.501L : 4; }

static void requireAccurate(const Unary &function, const Element &type, const Column &x) {
  requireWithin(boundFor(type), uniformOp(function.kind, type, 1), {x},
                [&](Number x, Number) { return function.exact(x); });
}

static void requireAccurateUnaries(size_t count, uint64_t seed) {
  for (const Element &type : kFloats) {
    Column x = type.samples(count, seed);
    // The logarithm and the inverse functions are hardest around 1.
    for (Number offset : type.samples(count / 4, seed + 1))
      x.push_back(type.round(1 + offset / 64));
    for (const Unary &function : kUnaries)
      requireAccurate(function, type, x);
  }
}

static void requireAccurateBinaries(size_t count) {
  for (const Element &type : kFloats) {
    std::vector<Column> pairs = samplePairs(type, count);
    requireWithin(boundFor(type), uniformOp("atan2", type, 2), pairs, atan2l);
    requireWithin(boundFor(type), uniformOp("hypot", type, 2), pairs, hypotl);
    // Random powers mostly overflow, so more exponents are aimed at results of every magnitude.
    Column results = type.samples(count, 3);
    Column bases = type.samples(count, 4);
    for (size_t i = 0; i < bases.size(); ++i) {
      Number base = type.round(i % 4 ? std::abs(bases[i]) : 1 + bases[i] / 64);
      pairs[0].push_back(base);
      pairs[1].push_back(type.round(std::log(std::abs(results.rbegin()[i])) / std::log(base)));
    }
    requireWithin(boundFor(type), uniformOp("pow", type, 2), pairs, powl);
  }
}

static void requireAccuratePowersOfTwo(size_t count) {
  for (const Element &type : kFloats) {
    Column y = type.samples(count, 2);
    requireWithin(boundFor(type), {"pow", {{type, 2}, {type}}, type}, {Column(y.size(), 2), y},
                  powl);
  }
}

TEST_CASE("unary functions stay within their ulp bound in every binade") {
  requireAccurateUnaries(8000, 1);
}

TEST_CASE("pow, atan2 and hypot stay within their ulp bound and follow C's special cases") {
  requireAccurateBinaries(8000);
}

TEST_CASE("a power of the constant 2 stays within its ulp bound") {
  requireAccuratePowersOfTwo(8000);
}

TEST_CASE("the ulp bounds hold on millions of samples", "[.survey]") {
  requireAccurateUnaries(4000000, 5);
  requireAccurateBinaries(2000000);
  requireAccuratePowersOfTwo(4000000);
}

TEST_CASE("sin and cos keep their relative accuracy next to multiples of a quarter turn") {
  for (const Element &type : {kF32, kF64}) {
    // The floats that come closest of all.
    Column x = {type.bits == 32 ? 16367173 * 0x1p72L : 6381956970095103 * 0x1p797L};
    for (int64_t n = 1; n < int64_t(1) << 44; n += n / 200 + 1)
      x.push_back(type.round(n * std::numbers::pi_v<Number> / 2));
    requireAccurate({"sin", sinl}, type, x);
    requireAccurate({"cos", cosl}, type, x);
  }
}

TEST_CASE("exp, tanh and erf reach their limits exactly") {
  for (const Element &type : {kF32, kF64}) {
    Number lowest = std::log(type.ulp(0));
    Column x = {type.round(lowest - 1), type.round(lowest * 1.7L), -10000, -0x1p100, -kInfinity};
    requireExact(uniformOp("exp", type, 1), {x}, [](Number, Number) { return 0; });
    Column far = {20, -20, 100, -0x1p100, kInfinity, -kInfinity};
    for (const char *kind : {"tanh", "erf"})
      requireExact(uniformOp(kind, type, 1), {far},
                   [](Number x, Number) { return x < 0 ? -1 : 1; });
  }
}

} // namespace opweld::test
