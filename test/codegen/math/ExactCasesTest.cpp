// Logarithms, powers and roots whose true result the type can hold.

#include "test/Catch.h"
#include "test/codegen/math/Evaluate.h"

#include <cmath>
#include <random>

namespace opweld::test {
namespace {

/// Operands of one type with their true results. A case that the type cannot hold is dropped.
class Cases {
public:
  Cases(const Element &type, size_t arity) : type(type), operands(arity) {}

  void add(std::initializer_list<Number> given, Number result) {
    auto isHeld = [&](Number x) { return type.round(x) == x; };
    if (!std::ranges::all_of(given, isHeld) || !isHeld(result))
      return;
    for (size_t k = 0; k < given.size(); ++k)
      operands[k].push_back(given.begin()[k]);
    results.push_back(result);
  }

  void require(const char *kind) const { require(uniformOp(kind, type, operands.size())); }

  void require(const OneOp &op) const {
    REQUIRE(!results.empty());
    size_t next = 0;
    requireExact(op, operands, [&](Number, Number) { return results[next++]; });
  }

private:
  Element type;
  std::vector<Column> operands;
  Column results;
};

int minExponent(const Element &type) { return std::ilogb(type.ulp(0)); }

TEST_CASE("the logarithm of a power of its base is exact") {
  for (const Element &type : kFloats) {
    Cases binary(type, 1);
    for (int n = minExponent(type); n <= type.maxExponent(); ++n)
      binary.add({std::ldexp(1.0L, n)}, n);
    binary.require("log2");

    // Most powers of ten are rounded, but by too little to show in their logarithm.
    Cases decimal(type, 1);
    int most = static_cast<int>((type.maxExponent() - 1) * std::log10(2.0));
    for (int n = -most; n <= most; ++n)
      decimal.add({type.round(powl(10, n))}, n);
    decimal.require("log10");
  }
}

TEST_CASE("a power of a power of two is exact, down to the last subnormal") {
  for (const Element &type : kFloats) {
    Cases general(type, 2);
    Cases ofTwo(type, 2);
    Cases inverseRoots(type, 1);
    for (int n = minExponent(type); n <= type.maxExponent(); ++n) {
      Number power = std::ldexp(1.0L, n);
      ofTwo.add({2, Number(n)}, power);
      general.add({-2, Number(n)}, n % 2 ? -power : power);
      for (int step : {-16, -1, 1, 2, 4, 64})
        general.add({std::ldexp(1.0L, step), Number(n) / step}, power);
      for (int degree : {-3, 2, 3, 5, 7})
        general.add({power, Number(degree)}, std::ldexp(1.0L, n * degree));
      inverseRoots.add({1 / (power * power)}, power);
    }
    general.require("pow");
    ofTwo.require({"pow", {{type, 2}, {type}}, type});
    inverseRoots.require("rsqrt");
  }
}

/// Every exact power is r^n·2^(kn) as a power of r^d·2^(kd), where d is a power of two.
TEST_CASE("a power or root of an odd number is exact, at any scale") {
  for (const Element &type : kFloats) {
    std::mt19937_64 random(1);
    Number limit = std::ldexp(1.0L, type.precision);
    Cases cases(type, 2);
    for (int64_t root = 3; root < limit; root += root / 200 * 2 + 2) {
      Column powers = {1};
      while (powers.back() * root < limit)
        powers.push_back(powers.back() * root);
      for (int n = 1; n < std::ssize(powers); ++n) {
        cases.add({-powers[1], Number(n)}, n % 2 ? -powers[n] : powers[n]);
        for (int d = 1; d < std::ssize(powers); d *= 2) {
          int span = type.maxExponent() - minExponent(type);
          int far = (minExponent(type) + static_cast<int>(random() % span)) / std::max(n, d);
          for (int k : {0, far})
            cases.add({std::ldexp(powers[d], k * d), Number(n) / d}, std::ldexp(powers[n], k * n));
        }
      }
    }
    cases.require("pow");
  }
}

TEST_CASE("the hypotenuse of a Pythagorean triple is exact, at any scale") {
  for (const Element &type : kFloats) {
    std::mt19937_64 random(1);
    Cases cases(type, 2);
    for (int sample = 0; sample < 20000; ++sample) {
      auto draw = [&] { return Number(random() >> (63 - type.precision / 2)); };
      Number m = draw();
      Number n = draw();
      int span = type.maxExponent() - minExponent(type);
      Number scale = std::ldexp(1.0L, minExponent(type) + static_cast<int>(random() % span));
      cases.add({(m * m - n * n) * scale, 2 * m * n * scale}, (m * m + n * n) * scale);
    }
    cases.require("hypot");
  }
}

TEST_CASE("copysign is exact") {
  for (const Element &type : kFloats) {
    std::vector<Column> pairs = samplePairs(type, 500);
    // The signs of NaNs are tested end to end, where their bits can be given.
    std::ranges::replace_if(pairs[1], [](Number y) { return std::isnan(y); }, -1);
    requireExact(uniformOp("copysign", type, 2), pairs, copysignl);
  }
}

} // namespace
} // namespace opweld::test
