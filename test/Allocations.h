// Counts each thread's calls of `new`, those in the libraries too, and can make one fail.

#ifndef OPWELD_TEST_ALLOCATIONS_H
#define OPWELD_TEST_ALLOCATIONS_H

#include <cstdint>

namespace opweld::test {

extern constinit thread_local int64_t allocations;
/// The number of the allocation that fails.
extern constinit thread_local int64_t failingAllocation;

} // namespace opweld::test

#endif // OPWELD_TEST_ALLOCATIONS_H
