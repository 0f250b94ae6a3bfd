// A rule about sizes, with one message whether the compiler or a call finds it broken.

#ifndef OPWELD_EXPANDERS_REQUIREMENT_H
#define OPWELD_EXPANDERS_REQUIREMENT_H

#include "expanders/TensorBuilder.h"

namespace opweld::expanders {

/// Conditions that must all hold:
///
///     if (!Requirement(builder).atMost(k, size).orRefuse("k is {0}, but ...", k.str()))
///       return builder.poison();
///
/// What depends on run-time sizes is taken to hold, and each call checks it. A call that breaks it
/// gets the message, with the values of the sizes in place of their symbols.
class Requirement {
public:
  explicit Requirement(TensorBuilder &builder)
      : builder(builder), firstCheck(builder.symbols.checkCount()) {}

  Requirement &that(bool condition);
  Requirement &equal(const Size &a, const Size &b);
  Requirement &atMost(const Size &low, const Size &high);
  Requirement &multipleOf(int64_t divisor, const Size &size);

  bool isPossible() const { return canHold; }
  /// False, and a failure in the builder, if the conditions can never hold.
  template <typename... Arguments>
  bool orRefuse(const char *format, Arguments &&...arguments) {
    if (!canHold)
      builder.fail(format, std::forward<Arguments>(arguments)...);
    else if (builder.symbols.checkCount() > firstCheck)
      builder.symbols.setMessageFrom(
          firstCheck, llvm::formatv(format, std::forward<Arguments>(arguments)...).str());
    return canHold;
  }

private:
  TensorBuilder &builder;
  size_t firstCheck;
  bool canHold = true;
};

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_REQUIREMENT_H
