#include "tools/opweld/Layouts.h"

#include <algorithm>
#include <cstring>

namespace opweld::cli {

int64_t byteSize(opweld_dtype type) { return static_cast<int64_t>(opweld_dtype_size(type)); }

int64_t scalarSize(opweld_dtype type) {
  return byteSize(type) / (type == OPWELD_COMPLEX64 || type == OPWELD_COMPLEX128 ? 2 : 1);
}

std::vector<int64_t> denseStrides(Span<int64_t> shape, bool columnMajor) {
  std::vector<int64_t> strides(shape.size());
  uint64_t spanned = 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    size_t axis = columnMajor ? i : shape.size() - 1 - i;
    strides[axis] = static_cast<int64_t>(spanned);
    spanned *= shape[axis];
  }
  return strides;
}

void copyStrided(opweld_dtype type, Span<int64_t> shape, const void *from,
                 Span<int64_t> fromStrides, void *to, Span<int64_t> toStrides) {
  if (std::ranges::count(shape, 0) != 0)
    return;
  // The trailing axes that are dense in both layouts go in one piece.
  size_t rank = shape.size();
  int64_t run = 1;
  for (; rank > 0 && fromStrides[rank - 1] == run && toStrides[rank - 1] == run; --rank)
    run *= shape[rank - 1];
  int64_t width = byteSize(type);
  std::vector<int64_t> index(rank);
  for (bool more = true; more;) {
    int64_t source = 0;
    int64_t target = 0;
    for (size_t axis = 0; axis < rank; ++axis) {
      source += index[axis] * fromStrides[axis];
      target += index[axis] * toStrides[axis];
    }
    std::memcpy(static_cast<char *>(to) + target * width,
                static_cast<const char *>(from) + source * width, run * width);
    size_t axis = rank;
    while (axis > 0 && ++index[axis - 1] == shape[axis - 1])
      index[--axis] = 0;
    more = axis > 0;
  }
}

std::string gather(opweld_dtype type, Span<int64_t> shape, Span<int64_t> strides,
                   const void *data) {
  int64_t bytes = std::ranges::count(shape, 0) == 0 ? byteSize(type) : 0;
  for (int64_t size : shape)
    bytes *= size;
  std::string elements(bytes, '\0');
  copyStrided(type, shape, data, strides, elements.data(), denseStrides(shape));
  return elements;
}

} // namespace opweld::cli
