// The binary interface of DLPack 1.3, as far as it is used here. The header that distributions
// package is older than versioned tensors and the exchange table.

#ifndef OPWELD_PYTHON_NATIVE_DLPACK_H
#define OPWELD_PYTHON_NATIVE_DLPACK_H

#include <cstdint>

namespace opweld::python::dlpack {

struct Version {
  uint32_t major = 1;
  uint32_t minor = 0;
};

enum class DeviceType : int32_t { Cpu = 1, Cuda = 2, CudaHost = 3, CudaManaged = 13 };

struct Device {
  DeviceType type = DeviceType::Cpu;
  int32_t number = 0;

  bool operator==(const Device &) const = default;
};

enum class TypeCode : uint8_t { Int = 0, UInt = 1, Float = 2, BFloat = 4, Complex = 5, Bool = 6 };

struct DataType {
  TypeCode code;
  uint8_t bits;
  uint16_t lanes = 1;

  bool operator==(const DataType &) const = default;
};

struct Tensor {
  void *data;
  Device device;
  int32_t rank;
  DataType type;
  const int64_t *shape;
  /// In elements. Null means row-major.
  const int64_t *strides;
  uint64_t byteOffset;
};

/// In a capsule named `kPlainCapsule`, which points at a struct that starts with a `Tensor`.
constexpr const char *kPlainCapsule = "dltensor";
constexpr const char *kVersionedCapsule = "dltensor_versioned";

constexpr uint64_t kReadOnly = 1;
constexpr uint64_t kCopied = 2;

struct VersionedTensor {
  Version version;
  void *context;
  void (*deleter)(VersionedTensor *self);
  uint64_t flags;
  Tensor tensor;
};

/// An array type offers this in a capsule, as its attribute `__dlpack_c_exchange_api__`. The
/// functions return 0 for success, and none waits for a stream.
constexpr const char *kExchangeCapsule = "dlpack_exchange_api";

struct Exchange {
  using SetError = void (*)(void *context, const char *kind, const char *message);

  Version version;
  const Exchange *older;
  int (*allocate)(Tensor *prototype, VersionedTensor **result, void *context, SetError setError);
  int (*share)(void *object, VersionedTensor **result);
  /// Takes the tensor over.
  int (*adopt)(VersionedTensor *tensor, void **object);
  /// May be null.
  int (*borrow)(void *object, Tensor *result);
  int (*currentStream)(DeviceType type, int32_t number, void **stream);
};

} // namespace opweld::python::dlpack

#endif // OPWELD_PYTHON_NATIVE_DLPACK_H
