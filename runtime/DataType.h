// The element types of a module's arguments.

#ifndef OPWELD_RUNTIME_DATATYPE_H
#define OPWELD_RUNTIME_DATATYPE_H

#include <cstdint>
#include <string_view>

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
constexpr DataType kLastDataType = DataType::Complex128;

/// As descriptions and NumPy spell it, such as "float32".
std::string_view nameOf(DataType type);
int64_t byteSize(DataType type);
/// The size of the type or, for a complex number, of one of its parts.
int64_t scalarSize(DataType type);

} // namespace opweld

#endif // OPWELD_RUNTIME_DATATYPE_H
