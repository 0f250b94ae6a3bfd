// What the launcher asks of the machine. Only this part depends on the instruction set, x86-64.

#ifndef OPWELD_RUNTIME_LAUNCHER_CPU_H
#define OPWELD_RUNTIME_LAUNCHER_CPU_H

#include <stddef.h>
#include <stdint.h>

namespace opweld::launcher {

/// Bit k stands for `featureName(k)`.
using FeatureSet = uint64_t;

/// By LLVM's names, the features that the launcher can test for. Null past the last.
const char *featureName(size_t number);

/// Those that both the CPU and the operating system support.
FeatureSet hostFeatures();

/// The CPUs in the calling thread's affinity mask.
int affinityCount();

/// For its lifetime the thread rounds to nearest, keeps subnormals and traps on nothing.
class DefaultFloatMode {
public:
  DefaultFloatMode() {
    if (differs())
      __builtin_ia32_ldmxcsr(kDefault);
  }
  ~DefaultFloatMode() {
    if (differs())
      __builtin_ia32_ldmxcsr(saved);
  }
  DefaultFloatMode(const DefaultFloatMode &) = delete;
  DefaultFloatMode &operator=(const DefaultFloatMode &) = delete;

private:
  /// In MXCSR: all exceptions masked, and the flags that they raise.
  static constexpr unsigned kDefault = 0x1f80, kFlags = 0x3f;
  bool differs() const { return (saved & ~kFlags) != kDefault; }

  unsigned saved = __builtin_ia32_stmxcsr();
};

} // namespace opweld::launcher

#endif // OPWELD_RUNTIME_LAUNCHER_CPU_H
