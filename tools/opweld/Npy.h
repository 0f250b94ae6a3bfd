// NumPy's .npy format, versions 1 to 3.

#ifndef OPWELD_TOOLS_OPWELD_NPY_H
#define OPWELD_TOOLS_OPWELD_NPY_H

#include "tools/opweld/Files.h"

namespace opweld::cli {

struct NpyArray {
  opweld_dtype type = OPWELD_FLOAT32;
  std::vector<int64_t> shape;
  /// In elements: row-major, or column-major for a file in Fortran order.
  std::vector<int64_t> strides;
  /// Little-endian, and 0 or 1 for a bool.
  std::string elements;
};

bool looksLikeNpy(std::string_view bytes);

/// A `LengthRule`: the length that the header promises.
LengthLimit npyLimit(std::string_view start);

/// A 2-byte void type is bfloat16, as `ml_dtypes` saves it.
Result<NpyArray> parseNpy(std::string bytes);

/// What precedes the elements of a row-major, little-endian array.
std::string npyHeader(opweld_dtype type, Span<int64_t> shape);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_NPY_H
