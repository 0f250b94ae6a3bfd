// How a fuzzer reports a broken rule, besides what the sanitizers see.

#ifndef OPWELD_TEST_FUZZ_FINDING_H
#define OPWELD_TEST_FUZZ_FINDING_H

#include <cstdio>
#include <cstdlib>
#include <string>

namespace opweld::test {

inline void require(bool holds, const std::string &otherwise) {
  if (holds)
    return;
  std::fprintf(stderr, "finding: %s\n", otherwise.c_str());
  std::abort();
}

} // namespace opweld::test

#endif // OPWELD_TEST_FUZZ_FINDING_H
