// Errors as values, for the code that may not depend on LLVM.

#ifndef OPWELD_RUNTIME_RESULT_H
#define OPWELD_RUNTIME_RESULT_H

#include <cstdint>
#include <string>
#include <utility>
#include <variant>

namespace opweld {

/// What went wrong, worded for the user: the place first, then the cause.
struct Error {
  enum class Kind : uint8_t {
    Invalid,
    Unsupported,
    Unavailable,
    OutOfMemory,
    Io,
    Internal,
    Interrupted
  };
  std::string message;
  Kind kind = Kind::Invalid;
};

/// A `T`, or the reason why there is none.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : state(std::move(value)) {}
  Result(Error error) : state(std::move(error)) {}

  explicit operator bool() const { return state.index() == 0; }
  T &operator*() { return *std::get_if<0>(&state); }
  const T &operator*() const { return *std::get_if<0>(&state); }
  T *operator->() { return std::get_if<0>(&state); }
  const T *operator->() const { return std::get_if<0>(&state); }
  const Error &error() const { return *std::get_if<1>(&state); }

private:
  std::variant<T, Error> state;
};

struct Success {};
using Status = Result<Success>;

} // namespace opweld

#endif // OPWELD_RUNTIME_RESULT_H
