// What both C libraries do where a call comes in: check its arguments, and turn every failure into
// a status and a message.

#ifndef OPWELD_RUNTIME_API_BOUNDARY_H
#define OPWELD_RUNTIME_API_BOUNDARY_H

#include "opweld/runtime.h"
#include "runtime/ModuleImage.h"
#include "runtime/Result.h"
#include "runtime/ThreadLocals.h"

#include <algorithm>
#include <cstring>
#include <cxxabi.h>
#include <stdexcept>
#include <string_view>

namespace opweld::api {

static_assert(static_cast<int>(Error::Kind::Interrupted) + 1 == OPWELD_INTERRUPTED);
static_assert(static_cast<int>(TargetKind::CudaSim) == OPWELD_CUDA_SIM);
static_assert(static_cast<int>(kLastDataType) == OPWELD_COMPLEX128);

inline opweld_status fail(opweld_status status, const char *message) {
  opweld_set_last_error(message);
  return status;
}

/// The failure that a C function has just reported.
inline Error lastError(opweld_status status) {
  return {opweld_last_error(), static_cast<Error::Kind>(status - 1)};
}

/// Runs the body of a C function, which returns a `Status`.
template <typename Body>
opweld_status guard(Body &&body) {
  if (!claimThreadLocals())
    return fail(OPWELD_OUT_OF_MEMORY, "out of memory");
  try {
    Status status = body();
    if (status)
      return OPWELD_OK;
    return fail(static_cast<opweld_status>(static_cast<int>(status.error().kind) + 1),
                status.error().message.c_str());
#ifdef __GLIBCXX__
  } catch (const abi::__forced_unwind &) {
    // A cancelled thread ends by unwinding, and stopping that would abort the process.
    throw;
#endif
  } catch (const std::bad_alloc &) {
    return fail(OPWELD_OUT_OF_MEMORY, "out of memory");
  } catch (const std::length_error &) {
    return fail(OPWELD_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception &error) {
    return fail(OPWELD_INTERNAL, error.what());
  } catch (...) {
    return fail(OPWELD_INTERNAL, "internal error: an unknown exception");
  }
}

inline Error isNull(const std::string &argument) { return {argument + " is a null pointer"}; }

/// For a function that makes an object. `make` returns a `Result<T>`, and a failure leaves null.
template <typename T, typename Make>
opweld_status produce(T **result, Make &&make) {
  return guard([&]() -> Status {
    if (!result)
      return isNull("the place for the result");
    *result = nullptr;
    Result<T> made = make();
    if (!made)
      return made.error();
    *result = new T(std::move(*made));
    return Success{};
  });
}

inline Result<std::string_view> bytesOf(const void *data, size_t size, const char *argument) {
  if (!data && size != 0)
    return isNull(argument);
  return std::string_view(data ? static_cast<const char *>(data) : "", size);
}

/// C lets an enum hold any number.
template <typename Enum>
Status checkEnum(Enum value, Enum last, std::string_view argument) {
  if (static_cast<unsigned>(value) <= static_cast<unsigned>(last))
    return Success{};
  return Error{std::string(argument) + " is " + std::to_string(static_cast<int>(value)) +
               ", expected 0 to " + std::to_string(static_cast<int>(last))};
}

/// An older caller's struct is shorter, and the fields that it lacks are zero. A newer caller's is
/// longer, and serves as long as the fields that this version lacks are zero.
template <typename Options>
Result<Options> readOptions(const Options *given) {
  constexpr size_t kMaxBytes = 4096;
  Options options{};
  if (!given)
    return options;
  if (given->size == sizeof options)
    return *given;
  if (given->size == 0 || given->size > kMaxBytes || given->size % alignof(Options) != 0)
    return Error{"the options' size is " + std::to_string(given->size) +
                 ", expected the size of their struct"};
  std::string_view bytes(reinterpret_cast<const char *>(given), given->size);
  if (bytes.find_first_not_of('\0', sizeof options) != std::string_view::npos)
    return Error{std::string("the options set a field that is newer than opweld ") +
                 opweld_version()};
  std::memcpy(&options, given, std::min(given->size, sizeof options));
  return options;
}

} // namespace opweld::api

#endif // OPWELD_RUNTIME_API_BOUNDARY_H
