// The lowest instruction set of the machine that the tests run on.

#ifndef OPWELD_TEST_BASELINE_H
#define OPWELD_TEST_BASELINE_H

namespace opweld::test {

#ifdef __x86_64__
constexpr const char *kBaseline = "x86-64-v3";
#else
constexpr const char *kBaseline = "armv8-a";
#endif

} // namespace opweld::test

#endif // OPWELD_TEST_BASELINE_H
