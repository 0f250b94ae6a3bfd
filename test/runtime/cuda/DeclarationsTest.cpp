// The runtime declares the driver's functions itself. This holds them against NVIDIA's header.

#include "runtime/cuda/Driver.h"
#include "test/Catch.h"

#include <cuda.h>
#include <string_view>
#include <type_traits>

namespace opweld::cuda {
namespace {

/// The runtime's spelling of one of the header's types.
template <typename T>
struct Ours : std::conditional<std::is_enum_v<T> && sizeof(T) == sizeof(int), int, T> {};
template <>
struct Ours<void> : std::type_identity<void> {};
template <>
struct Ours<const void> : std::type_identity<const void> {};
template <>
struct Ours<CUresult> : std::type_identity<Code> {};
template <>
struct Ours<CUcontext> : std::type_identity<Context> {};
template <>
struct Ours<CUmodule> : std::type_identity<CodeModule> {};
template <>
struct Ours<CUfunction> : std::type_identity<Kernel> {};
template <>
struct Ours<CUstream> : std::type_identity<Stream> {};
template <>
struct Ours<CUevent> : std::type_identity<Event> {};
template <typename T>
struct Ours<T *> : std::add_pointer<typename Ours<T>::type> {};
template <typename R, typename... Parameters>
struct Ours<R(Parameters...)>
    : std::type_identity<typename Ours<R>::type(typename Ours<Parameters>::type...)> {};

#define OPWELD_QUOTE(word) #word
#define OPWELD_EXPAND(word) OPWELD_QUOTE(word)

TEST_CASE("each function has the type and the symbol that cuda.h gives it") {
  // The header redirects a name that has a newer version. cuEventElapsedTime_v2 has the same type
  // as the first version, which older drivers have too.
#define OPWELD_CHECK(member, symbol, ...)                                                          \
  STATIC_REQUIRE(std::is_same_v<decltype(Driver::member), Ours<decltype(&(symbol))>::type>);       \
  CHECK((std::string_view(OPWELD_EXPAND(symbol)) == #symbol ||                                     \
         std::string_view(#symbol) == "cuEventElapsedTime"));
  OPWELD_CUDA_FUNCTIONS(OPWELD_CHECK)
  OPWELD_CHECK(pointerGetAttributes, cuPointerGetAttributes)
}

TEST_CASE("each constant has the value that cuda.h gives it") {
  auto same = [](auto ours, auto theirs) {
    return static_cast<int>(ours) == static_cast<int>(theirs);
  };
  CHECK(sizeof(Code) == sizeof(CUresult));
  CHECK(same(Code::Success, CUDA_SUCCESS));
  CHECK(same(Code::InvalidValue, CUDA_ERROR_INVALID_VALUE));
  CHECK(same(Code::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY));
  CHECK(same(Code::InvalidImage, CUDA_ERROR_INVALID_IMAGE));
  CHECK(same(Code::InvalidContext, CUDA_ERROR_INVALID_CONTEXT));
  CHECK(same(Code::NotFound, CUDA_ERROR_NOT_FOUND));
  CHECK(same(Code::IllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS));
  CHECK(same(Code::MisalignedAddress, CUDA_ERROR_MISALIGNED_ADDRESS));
  CHECK(same(Code::LaunchFailed, CUDA_ERROR_LAUNCH_FAILED));
  CHECK(same(kComputeCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
  CHECK(same(kComputeCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  CHECK(same(kMaxSharedBytesOptIn, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  CHECK(same(kKernelSharedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  CHECK(same(kKernelMaxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
  CHECK(same(kNotCapturing, CU_STREAM_CAPTURE_STATUS_NONE));
  CHECK(same(kPointerMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE));
  CHECK(same(kPointerIsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED));
  CHECK(same(kPointerDeviceOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
  CHECK(same(kMemoryTypeDevice, CU_MEMORYTYPE_DEVICE));
  CHECK(same(kJitErrorLog, CU_JIT_ERROR_LOG_BUFFER));
  CHECK(same(kJitErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES));
}

} // namespace
} // namespace opweld::cuda
