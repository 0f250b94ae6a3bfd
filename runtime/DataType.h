// The element types of a module's arguments.

#ifndef OPWELD_RUNTIME_DATATYPE_H
#define OPWELD_RUNTIME_DATATYPE_H

#include <cstdint>

namespace opweld {

/// The numbers are part of the module format.
enum class DataType : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};

} // namespace opweld

#endif // OPWELD_RUNTIME_DATATYPE_H
