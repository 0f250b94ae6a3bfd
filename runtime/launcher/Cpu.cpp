#include "runtime/launcher/Cpu.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int sched_getaffinity(int process, size_t bytes, uint64_t *mask);
unsigned long getauxval(unsigned long type);
}
// NOLINTEND(readability-identifier-naming)

namespace opweld::launcher {
namespace {

/// What holds feature bits: on x86-64 the results of CPUID, named for leaf, subleaf and register,
/// and on Arm the word that Linux calls AT_HWCAP.
enum Word : uint8_t {
  Leaf1Ecx,
  Leaf1Edx,
  Leaf7Ebx,
  Leaf7Ecx,
  Leaf7Edx,
  Leaf7Sub1Eax,
  Leaf7Sub1Edx,
  Extended1Ecx,
  Extended1Edx,
  ArmCapabilities,
  WordCount
};

/// The bits of XCR0 that say that the operating system saves these registers.
constexpr uint32_t kYmm = 0x06;
constexpr uint32_t kZmm = 0xe6;

struct Feature {
  const char *name;
  Word word;
  int bit;
  uint32_t registers = 0;
};

constexpr Feature kFeatures[] = {
    {"64bit", Extended1Edx, 29},
    {"x87", Leaf1Edx, 0},
    {"cx8", Leaf1Edx, 8},
    {"cmov", Leaf1Edx, 15},
    {"mmx", Leaf1Edx, 23},
    {"fxsr", Leaf1Edx, 24},
    {"sse", Leaf1Edx, 25},
    {"sse2", Leaf1Edx, 26},
    {"sse3", Leaf1Ecx, 0},
    {"ssse3", Leaf1Ecx, 9},
    {"cx16", Leaf1Ecx, 13},
    {"sse4.1", Leaf1Ecx, 19},
    {"sse4.2", Leaf1Ecx, 20},
    {"crc32", Leaf1Ecx, 20},
    {"movbe", Leaf1Ecx, 22},
    {"popcnt", Leaf1Ecx, 23},
    {"sahf", Extended1Ecx, 0},
    {"lzcnt", Extended1Ecx, 5},
    {"prfchw", Extended1Ecx, 8},
    {"bmi", Leaf7Ebx, 3},
    {"bmi2", Leaf7Ebx, 8},
    {"gfni", Leaf7Ecx, 8},
    {"xsave", Leaf1Ecx, 26, kYmm},
    {"avx", Leaf1Ecx, 28, kYmm},
    {"fma", Leaf1Ecx, 12, kYmm},
    {"f16c", Leaf1Ecx, 29, kYmm},
    {"avx2", Leaf7Ebx, 5, kYmm},
    {"avxvnni", Leaf7Sub1Eax, 4, kYmm},
    {"avxneconvert", Leaf7Sub1Edx, 5, kYmm},
    {"avx512f", Leaf7Ebx, 16, kZmm},
    {"avx512dq", Leaf7Ebx, 17, kZmm},
    {"avx512ifma", Leaf7Ebx, 21, kZmm},
    {"avx512cd", Leaf7Ebx, 28, kZmm},
    {"avx512bw", Leaf7Ebx, 30, kZmm},
    {"avx512vl", Leaf7Ebx, 31, kZmm},
    {"avx512vbmi", Leaf7Ecx, 1, kZmm},
    {"avx512vbmi2", Leaf7Ecx, 6, kZmm},
    {"avx512vnni", Leaf7Ecx, 11, kZmm},
    {"avx512bitalg", Leaf7Ecx, 12, kZmm},
    {"avx512vpopcntdq", Leaf7Ecx, 14, kZmm},
    {"avx512fp16", Leaf7Edx, 23, kZmm},
    {"avx512bf16", Leaf7Sub1Eax, 5, kZmm},
    {"neon", ArmCapabilities, 1},
    {"crc", ArmCapabilities, 7},
};
constexpr size_t kFeatureCount = sizeof kFeatures / sizeof(Feature);
static_assert(kFeatureCount < 64, "one bit stands for all unknown features");

struct Host {
  uint32_t words[WordCount] = {};
  uint32_t savedRegisters = 0;
};

#ifdef __x86_64__

struct Registers {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

/// All zero for a leaf that the CPU does not have.
Registers queryCpu(unsigned leaf, unsigned subleaf) {
  Registers r;
  __get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
  return r;
}

uint32_t savedRegisters(const Registers &leaf1) {
  uint32_t low = 0;
  if ((leaf1.ecx & bit_OSXSAVE) != 0)
    asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

Host askHost() {
  Registers leaf1 = queryCpu(1, 0);
  Registers leaf7 = queryCpu(7, 0);
  Registers leaf7Sub1 = leaf7.eax >= 1 ? queryCpu(7, 1) : Registers{};
  Registers extended = queryCpu(0x80000001, 0);
  return {{leaf1.ecx, leaf1.edx, leaf7.ebx, leaf7.ecx, leaf7.edx, leaf7Sub1.eax, leaf7Sub1.edx,
           extended.ecx, extended.edx},
          savedRegisters(leaf1)};
}

#else

Host askHost() {
  constexpr unsigned long kHwcap = 16;
  Host host;
  host.words[ArmCapabilities] = getauxval(kHwcap);
  return host;
}

#endif

FeatureSet detectFeatures() {
  auto [words, saved] = askHost();
  FeatureSet found = 0;
  for (size_t i = 0; i < kFeatureCount; ++i) {
    const Feature &feature = kFeatures[i];
    if ((words[feature.word] >> feature.bit & 1) != 0 && (feature.registers & ~saved) == 0)
      found |= FeatureSet{1} << i;
  }
  return found;
}

} // namespace

const char *featureName(size_t number) {
  return number < kFeatureCount ? kFeatures[number].name : nullptr;
}

FeatureSet hostFeatures() {
  // CPUID traps in a virtual machine, so it is asked once, and without a lock that `fork` could
  // leave held.
  static constinit FeatureSet found = 0;
  if (__atomic_load_n(&found, __ATOMIC_RELAXED) == 0)
    __atomic_store_n(&found, detectFeatures(), __ATOMIC_RELAXED);
  return __atomic_load_n(&found, __ATOMIC_RELAXED);
}

int affinityCount() {
  // Room for the 8,192 CPUs that Linux can be built for.
  uint64_t mask[128] = {};
  if (sched_getaffinity(0, sizeof mask, mask) != 0)
    return 1;
  int count = 0;
  for (uint64_t word : mask)
    count += __builtin_popcountll(word);
  return count;
}

} // namespace opweld::launcher
