// Shapes, strides and types, as the command needs them.

#ifndef OPWELD_TOOLS_OPWELD_LAYOUTS_H
#define OPWELD_TOOLS_OPWELD_LAYOUTS_H

#include "opweld/opweld.hpp"

namespace opweld::cli {

int64_t byteSize(opweld_dtype type);
/// The size of the type or, for a complex number, of one of its parts.
int64_t scalarSize(opweld_dtype type);

/// Unspecified if the element count overflows.
std::vector<int64_t> denseStrides(Span<int64_t> shape, bool columnMajor = false);

/// Copies a tensor from one layout to another. Strides are in elements.
void copyStrided(opweld_dtype type, Span<int64_t> shape, const void *from,
                 Span<int64_t> fromStrides, void *to, Span<int64_t> toStrides);

/// The elements of a tensor in row-major order.
std::string gather(opweld_dtype type, Span<int64_t> shape, Span<int64_t> strides, const void *data);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_LAYOUTS_H
