#include "runtime/DataType.h"

#include <array>

namespace opweld {
namespace {

struct TypeFacts {
  std::string_view name;
  int64_t bytes;
};

constexpr auto kTypes = std::to_array<TypeFacts>({
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"complex64", 8},
    {"complex128", 16},
});
static_assert(kTypes.size() == static_cast<size_t>(kLastDataType) + 1);

} // namespace

std::string_view nameOf(DataType type) { return kTypes[static_cast<size_t>(type)].name; }

int64_t byteSize(DataType type) { return kTypes[static_cast<size_t>(type)].bytes; }

int64_t scalarSize(DataType type) {
  bool isComplex = type == DataType::Complex64 || type == DataType::Complex128;
  return isComplex ? byteSize(type) / 2 : byteSize(type);
}

} // namespace opweld
