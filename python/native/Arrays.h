// Reads the arrays of NumPy and of other libraries, and makes results of their kinds.

#ifndef OPWELD_PYTHON_NATIVE_ARRAYS_H
#define OPWELD_PYTHON_NATIVE_ARRAYS_H

#include "python/native/Errors.h"

#include <dlpack/dlpack.h>

#include <forward_list>
#include <vector>

namespace opweld::python {

constexpr DLDevice kHost = {kDLCPU, 0};

/// Valid until Python code changes the array.
struct ArrayView {
  void *data = nullptr;
  opweld_layout layout = {};
  DLDevice device = kHost;
  bool isWritable = true;
  /// Null for an array of NumPy.
  const DLPackExchangeAPI *exchange = nullptr;
  bool isTorch = false;
};

/// Holds strides that had to be converted from bytes to elements.
using StrideStore = std::forward_list<std::vector<int64_t>>;

struct NewArray {
  nb::object object;
  void *data = nullptr;
};

/// Once, before the others.
void importNumPy();

/// Reads an array of NumPy, or of a type with DLPack's exchange table. False for all else, and for
/// an array whose memory does not plainly hold its values.
bool viewArray(PyObject *object, StrideStore &store, ArrayView &view);
/// Reads a DLPack capsule, which stays the owner. False if opweld lacks the type or the version.
bool viewCapsule(PyObject *capsule, ArrayView &view);
/// NumPy exports no bfloat16, so a capsule of 16-bit integers is given that type afterwards.
void relabelAsBFloat16(nb::handle capsule);

/// These are row-major.
NewArray newNumPyArray(opweld_dtype type, size_t rank, const int64_t *shape);
NewArray newHostArray(const DLPackExchangeAPI &kind, const opweld_tensor_info &tensor);
/// With the allocator of that kind of array.
NewArray newDeviceArray(const DLPackExchangeAPI &kind, const opweld_tensor_info &tensor,
                        DLDevice device);
/// On a GPU. `record_stream` ignores a tensor that has come through DLPack, even from PyTorch's own
/// allocator, so this one does not.
NewArray newTorchTensor(const opweld_tensor_info &tensor, DLDevice device);

} // namespace opweld::python

#endif // OPWELD_PYTHON_NATIVE_ARRAYS_H
