// Keeps the caller's floating-point settings out of the kernels.

#ifndef OPWELD_RUNTIME_CPU_FLOATMODE_H
#define OPWELD_RUNTIME_CPU_FLOATMODE_H

#include <xmmintrin.h>

namespace opweld {

/// For its lifetime the thread rounds to nearest, keeps subnormals and traps on nothing.
class DefaultFloatMode {
public:
  DefaultFloatMode() {
    if (differs())
      _mm_setcsr(kDefault);
  }
  ~DefaultFloatMode() {
    if (differs())
      _mm_setcsr(saved);
  }
  DefaultFloatMode(const DefaultFloatMode &) = delete;
  DefaultFloatMode &operator=(const DefaultFloatMode &) = delete;

private:
  static constexpr unsigned kDefault = _MM_MASK_MASK;
  bool differs() const { return (saved & ~_MM_EXCEPT_MASK) != kDefault; }

  unsigned saved = _mm_getcsr();
};

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_FLOATMODE_H
