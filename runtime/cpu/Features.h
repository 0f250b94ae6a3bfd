// The x86 instruction set extensions that the host can run.

#ifndef OPWELD_RUNTIME_CPU_FEATURES_H
#define OPWELD_RUNTIME_CPU_FEATURES_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opweld {

/// The features that the runtime can test for and that both the CPU and the operating system
/// support, by their LLVM names. Code that uses only these will load.
std::vector<std::string> hostCpuFeatures();

/// False also for a name that the runtime does not know.
bool hostHasCpuFeature(std::string_view name);

/// Where CPUID reports a feature.
struct CpuFeatureBit {
  uint32_t leaf = 0;
  uint32_t subleaf = 0;
  /// 0 to 3 for EAX, EBX, ECX and EDX.
  unsigned word = 0;
  int bit = 0;
  /// The bits that must be set in XCR0.
  uint32_t registers = 0;
};

/// For code that makes the test itself. Nothing for a name that the runtime does not know.
std::optional<CpuFeatureBit> cpuFeatureBit(std::string_view name);

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_FEATURES_H
