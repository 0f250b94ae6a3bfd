// What the launcher asks of the machine. Only this part depends on the family: x86-64 or AArch64.

#ifndef OPWELD_RUNTIME_LAUNCHER_CPU_H
#define OPWELD_RUNTIME_LAUNCHER_CPU_H

#include <stddef.h>
#include <stdint.h>

#if !defined(__x86_64__) && !defined(__aarch64__)
#error "opweld runs on x86-64 and AArch64"
#endif

namespace opweld::launcher {

/// Bit k stands for `featureName(k)`.
using FeatureSet = uint64_t;

/// By LLVM's names, the features that the launcher can test for. Null past the last. The list is
/// the same on every host, since one makes objects for another.
const char *featureName(size_t number);

/// Those that both the CPU and the operating system support.
FeatureSet hostFeatures();

/// The CPUs in the calling thread's affinity mask.
int affinityCount();

/// For a thread that spins while it waits.
inline void pauseBriefly() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  // Most cores take no time over `yield`.
  asm volatile("isb");
#endif
}

/// The calling thread's MXCSR or FPCR.
struct FloatControl {
#ifdef __x86_64__
  /// All exceptions masked, and the flags that they raise.
  static constexpr uint64_t kDefault = 0x1f80, kFlags = 0x3f;
  static uint64_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(uint64_t bits) { __builtin_ia32_ldmxcsr(bits); }
#else
  /// The flags are in another register.
  static constexpr uint64_t kDefault = 0, kFlags = 0;
  static uint64_t read() {
    uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void write(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#endif
};

/// For its lifetime the thread rounds to nearest, keeps subnormals and traps on nothing.
class DefaultFloatMode {
public:
  DefaultFloatMode() {
    if (differs())
      FloatControl::write(FloatControl::kDefault);
  }
  ~DefaultFloatMode() {
    if (differs())
      FloatControl::write(saved);
  }
  DefaultFloatMode(const DefaultFloatMode &) = delete;
  DefaultFloatMode &operator=(const DefaultFloatMode &) = delete;

private:
  bool differs() const { return (saved & ~FloatControl::kFlags) != FloatControl::kDefault; }

  uint64_t saved = FloatControl::read();
};

} // namespace opweld::launcher

#endif // OPWELD_RUNTIME_LAUNCHER_CPU_H
