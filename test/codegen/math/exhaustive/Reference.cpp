// A call of the library for each argument would take minutes for each function. So a block's values
// are derived from a few calls wherever that is good to 2^-34, a thousandth of a float32's ulp.

#include "test/codegen/math/exhaustive/Reference.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace opweld::test {
namespace {

constexpr double kTolerance = 0x1p-34;

/// The distance between float32 numbers around `x`.
double ulpAt(double x) {
  constexpr uint64_t kExponentBits = uint64_t{0x7ff} << 52;
  auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(x) & kExponentBits);
  return std::max(std::min(binade, 0x1p127), 0x1p-126) * 0x1p-23;
}

/// An infinite result counts as the first number past the largest.
double ulpError(double result, double exact) {
  if (std::isnan(exact))
    return std::isnan(result) ? 0 : HUGE_VAL;
  if (std::isnan(result) || std::signbit(result) != std::signbit(exact))
    return HUGE_VAL;
  if (exact == 0 || std::isinf(exact))
    return result == exact ? 0 : HUGE_VAL;
  auto limited = [](double x) { return std::min(std::abs(x), 0x1p128); };
  return std::abs(limited(result) - limited(exact)) / ulpAt(exact);
}

/// Implies `ulpError(result, exact) <= ulps`, and is simple enough to vectorise.
bool isWithin(double ulps, double result, double exact) {
  return std::abs(result - exact) <= ulps * ulpAt(exact) && result * exact > 0;
}

bool isUniform(const Block &y) {
  int others = 0, numbers = 0;
  for (float value : y) {
    others += std::bit_cast<uint32_t>(value) != std::bit_cast<uint32_t>(y[0]);
    numbers += !std::isnan(value);
  }
  return others == 0 || numbers == 0;
}

bool isSame(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

} // namespace

/// By the cubic through four values, if it also meets the three that lie halfway between those.
bool Reference::interpolate(const Block &x) {
  constexpr int kThird = (kBlock - 1) / 3;
  auto at = [&](int k) { return exact.value(x[k]); };
  double a = at(0), b = at(kThird), c = at(2 * kThird), d = at(3 * kThird);
  double first = b - a, second = (c - 2 * b + a) / 2, third = (d - 3 * c + 3 * b - a) / 6;
  for (int k = 0; k < kBlock; ++k) {
    double t = k * (1.0 / kThird);
    values[k] = a + t * (first + (t - 1) * (second + (t - 2) * third));
  }
  double allowed = kTolerance / 2 * std::min(std::abs(a), std::abs(d));
  auto meets = [&](int k) { return std::abs(values[k] - at(k)) < allowed; };
  return std::signbit(a) == std::signbit(d) && meets(kThird / 2) && meets(3 * kThird / 2) &&
         meets(5 * kThird / 2);
}

/// f(x + h) = f(x)·cos h + f′(x)·sin h, unless that cancels.
void Reference::rotate(const Block &x) {
  if (double spacing = double(x[1]) - x[0]; spacing != step) {
    step = spacing;
    for (int k = 0; k < kBlock; ++k) {
      sines[k] = std::sin(k * step);
      cosines[k] = std::cos(k * step);
    }
  }
  double value = exact.value(x[0]), slope = exact.slope(x[0]);
  for (int k = 0; k < kBlock; ++k)
    values[k] = value * cosines[k] + slope * sines[k];
  double rounding = 0x1p-50 * std::abs(value);
  for (int k = 0; k < kBlock; ++k)
    if (std::abs(values[k]) * kTolerance <= rounding)
      values[k] = exact.value(x[k]);
}

void Reference::compare(const Block &x, const Block &y, Worst &worst) {
  auto measure = [&](int k) {
    if (double ulps = ulpError(y[k], exact.value(x[k])); ulps > worst.ulps)
      worst = {ulps, x[k]};
  };
  // Equal ends make a constant block: but for sin and cos, a function is monotonic within one, and
  // has no gaps in its domain.
  if (exact.slope && std::isfinite(x[0]))
    rotate(x);
  else if (isUniform(y) && isSame(exact.value(x.front()), exact.value(x.back())))
    return measure(0);
  else if (!interpolate(x))
    std::ranges::transform(x, values.begin(), exact.value);

  int64_t doubtful = 0;
  for (int k = 0; k < kBlock; ++k)
    doubtful += !isWithin(worst.ulps, y[k], values[k]);
  for (int k = 0; doubtful != 0 && k < kBlock; ++k)
    if (!isWithin(worst.ulps, y[k], values[k]))
      measure(k);
}

} // namespace opweld::test
