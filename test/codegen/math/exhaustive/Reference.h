// The error of float32 results against the C library's float64 functions, a block at a time.

#ifndef OPWELD_TEST_CODEGEN_MATH_EXHAUSTIVE_REFERENCE_H
#define OPWELD_TEST_CODEGEN_MATH_EXHAUSTIVE_REFERENCE_H

#include <array>
#include <cstdint>

namespace opweld::test {

/// The floats of a block have consecutive bit patterns, from a multiple of this on. So they have
/// one sign and binade, and are evenly spaced.
constexpr int kBlock = 1024;
using Block = std::array<float, kBlock>;

struct Exact {
  double (*value)(double);
  /// For sin and cos.
  double (*slope)(double) = nullptr;
};

struct Worst {
  /// Infinite for a wrong sign, zero, infinity or NaN. Errors below the first value are of no
  /// interest, as rounding alone gives 0.5.
  double ulps = 0.25;
  float argument = 0;
};

class Reference {
public:
  explicit Reference(Exact exact) : exact(exact) {}

  /// Updates `worst` with the errors of the results `y`.
  void compare(const Block &x, const Block &y, Worst &worst);

private:
  bool interpolate(const Block &x);
  void rotate(const Block &x);

  Exact exact;
  std::array<double, kBlock> values{};
  /// Of the multiples of `step`.
  std::array<double, kBlock> sines{}, cosines{};
  double step = 0;
};

} // namespace opweld::test

#endif // OPWELD_TEST_CODEGEN_MATH_EXHAUSTIVE_REFERENCE_H
