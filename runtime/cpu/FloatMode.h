// Keeps the caller's floating-point settings out of opweld's arithmetic.

#ifndef OPWELD_RUNTIME_CPU_FLOATMODE_H
#define OPWELD_RUNTIME_CPU_FLOATMODE_H

#include <cfenv>

namespace opweld {

/// As `launcher::DefaultFloatMode`, for code that calls the C library, whose `strtod` and `printf`
/// round by the x87's mode. It is slower, and also gives the caller its exception flags back.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved); }
  DefaultFloatEnvironment(const DefaultFloatEnvironment &) = delete;
  DefaultFloatEnvironment &operator=(const DefaultFloatEnvironment &) = delete;

private:
  std::fenv_t saved{};
};

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_FLOATMODE_H
