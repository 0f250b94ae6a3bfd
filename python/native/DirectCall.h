// The quick way through a call, for arguments that the kernels can use as they are. All others, and
// the messages about wrong ones, are left to `opweld/_staged_call.py`.

#ifndef OPWELD_PYTHON_NATIVE_DIRECTCALL_H
#define OPWELD_PYTHON_NATIVE_DIRECTCALL_H

#include "python/native/Arrays.h"
#include "python/native/LoadedModule.h"

namespace opweld::python {

/// Serves one call at a time. It is reused, so that its vectors are not allocated again.
class DirectCall {
public:
  /// Null if they are missing or None.
  struct Keywords {
    PyObject *out = nullptr;
    PyObject *stream = nullptr;
    PyObject *workspace = nullptr;
  };

  DirectCall(LoadedModule &module, int threads);

  /// The tuple of results, or null if nothing was launched and the call has to be staged.
  nb::object run(std::span<PyObject *const> arguments, const Keywords &keywords);

private:
  bool readInputs(std::span<PyObject *const> arguments);
  bool readInput(size_t number, PyObject *object, ArrayView &view);
  bool readSize(size_t number, PyObject *object);
  bool readTarget(PyObject *object, ArrayView &view);
  bool readOutput(PyObject *object, const opweld_tensor_info &tensor, void *&data);
  bool chooseStream(PyObject *stream, opweld_launch_options &options) const;
  bool chooseWorkspace(PyObject *given, size_t bytes, opweld_launch_options &options,
                       nb::object &owner);
  NewArray allocate(const opweld_tensor_info &tensor) const;
  nb::object collectResults(const Binding &binding, std::span<PyObject *const> arguments,
                            PyObject *out);

  void noteWrites() const;

  LoadedModule &module;
  int threads;
  std::vector<opweld_layout> layouts;
  std::vector<void *> inputs;
  std::vector<void *> outputs;
  /// The caller's arrays of other libraries than NumPy that the launch writes.
  std::vector<PyObject *> overwritten;
  /// A place for each input that is a Python float.
  std::vector<double> numbers;
  /// And for each that is a size.
  std::vector<int64_t> sizes;
  StrideStore strides;
  /// Those of the first argument that is no size.
  const DLPackExchangeAPI *kind = nullptr;
  bool isTorch = false;
  DLDevice device = kHost;
};

} // namespace opweld::python

#endif // OPWELD_PYTHON_NATIVE_DIRECTCALL_H
