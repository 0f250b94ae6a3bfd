#include "test/Catch.h"
#include "test/codegen/math/Evaluate.h"

#include <cmath>

namespace opweld::test {

/// Numbers of `source` on and next to the ties and limits of narrower types, where rounding twice
/// or saturating late goes wrong.
static Column hardNumbers(const Element &source) {
  Column column = source.samples(1000);
  auto addAround = [&](Number x) {
    Number step = source.isFloat() ? source.ulp(x) : 1;
    for (Number near : {x - step, x - step / 2, x, x + step})
      column.insert(column.end(), {source.round(near), source.round(-near)});
  };
  for (const Element &target : {kF16, kBF16, kF32})
    for (Number x : target.samples(300))
      addAround(x + target.ulp(x) / 2);
  for (int exponent = 0; exponent <= 64; ++exponent) {
    Number power = std::ldexp(1.0L, exponent);
    addAround(power);
    for (const Element &target : kFloats)
      for (Number ulps : {0.5, 1.5})
        addAround(power + ulps * target.ulp(power));
  }
  return column;
}

TEST_CASE("casts round once, saturate from floats and wrap between integers") {
  for (const Element &source : allElements()) {
    Column x = source.bits <= 16 ? source.everything() : hardNumbers(source);
    for (const Element &target : allElements()) {
      bool wraps = !source.isFloat() && !target.isFloat() && target.bits > 1;
      requireExact({"cast", {{source}}, target}, {x}, [&](Number x, Number) {
        return wraps ? target.wrap(static_cast<__int128>(x)) : x;
      });
    }
  }
}

TEST_CASE("a NaN with any payload stays a NaN in 16 bits") {
  std::vector<uint32_t> nans = {0x7f800001, 0xff800001, 0x7f80ffff, 0x7fffffff, 0xffffffff};
  for (const Element &target : {kF16, kBF16}) {
    std::vector<uint16_t> results(nans.size());
    compileKernel({"cast", {{kF32}}, target}, nans.size(), "")({nans.data()}, results.data());
    for (uint16_t pattern : results)
      CHECK(std::isnan(target.decode(pattern)));
  }
}

TEST_CASE("any byte but 0 is true, and true is stored as 1") {
  std::vector<uint8_t> bytes = {0, 1, 2, 128, 255};
  std::vector<uint8_t> results(bytes.size());
  compileKernel(uniformOp("not", kBool, 1), bytes.size(), "")({bytes.data()}, results.data());
  CHECK(results == std::vector<uint8_t>{1, 0, 0, 0, 0});
}

} // namespace opweld::test
