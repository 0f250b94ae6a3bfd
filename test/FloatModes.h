// Floating-point modes that a caller may have set.

#ifndef OPWELD_TEST_FLOATMODES_H
#define OPWELD_TEST_FLOATMODES_H

#include "runtime/launcher/Cpu.h"

namespace opweld::test {

using launcher::FloatControl;

#ifdef __x86_64__
constexpr uint64_t kFlushToZero = 0x8040, kRoundUp = 0x4000;
#else
constexpr uint64_t kFlushToZero = 1 << 24, kRoundUp = 1 << 22;
#endif

} // namespace opweld::test

#endif // OPWELD_TEST_FLOATMODES_H
