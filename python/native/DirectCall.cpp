#include "python/native/DirectCall.h"

#include <algorithm>
#include <utility>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace opweld::python {
namespace {

/// -1 unless the layout is row-major.
int64_t denseElements(const opweld_layout &layout) {
  int64_t count = 1;
  for (size_t axis = layout.rank; axis-- > 0; count *= layout.shape[axis])
    if (layout.strides && layout.shape[axis] > 1 && layout.strides[axis] != count)
      return -1;
  return count;
}

bool isSame(DLDevice a, DLDevice b) {
  return a.device_type == b.device_type && a.device_id == b.device_id;
}

/// The shapes [] and [1] stand for each other.
bool isScalar(size_t rank, const int64_t *shape) { return rank == 0 || (rank == 1 && *shape == 1); }

#ifdef __x86_64__
constexpr uint64_t kDefaultFloatMode = _MM_MASK_MASK;
uint64_t exchangeFloatMode(uint64_t mode) {
  uint64_t before = _mm_getcsr();
  _mm_setcsr(mode);
  return before;
}
#else
constexpr uint64_t kDefaultFloatMode = 0;
uint64_t exchangeFloatMode(uint64_t mode) {
  uint64_t before = 0;
  asm volatile("mrs %0, fpcr; msr fpcr, %1" : "=&r"(before) : "r"(mode) : "memory");
  return before;
}
#endif

/// Whatever the caller's rounding mode and flush-to-zero. `fesetenv` is too slow for a small call.
float nearestFloat(double value) {
  uint64_t mode = exchangeFloatMode(kDefaultFloatMode);
  // Compilers take arithmetic to be independent of the mode, and would move it past the calls.
  volatile double wide = value;
  volatile auto narrow = static_cast<float>(wide);
  exchangeFloatMode(mode);
  return narrow;
}

} // namespace

DirectCall::DirectCall(LoadedModule &module, int threads)
    : module(module), threads(threads), layouts(module.inputs.size()), inputs(module.inputs.size()),
      outputs(module.outputs.size()), numbers(module.inputs.size()), sizes(module.inputs.size()) {}

bool DirectCall::readInput(size_t number, PyObject *object, ArrayView &view) {
  const opweld_tensor_info &tensor = *module.inputs[number];
  if (!PyFloat_CheckExact(object)) {
    if (!viewArray(object, strides, view))
      return false;
  } else if (tensor.dtype == OPWELD_FLOAT32 || tensor.dtype == OPWELD_FLOAT64) {
    numbers[number] = PyFloat_AS_DOUBLE(object);
    float narrow = nearestFloat(numbers[number]);
    if (tensor.dtype == OPWELD_FLOAT32)
      std::memcpy(&numbers[number], &narrow, sizeof narrow);
    view = {.data = &numbers[number], .layout = {tensor.dtype}, .isWritable = false};
  } else {
    return false;
  }
  if (isScalar(tensor.rank, tensor.shape) && isScalar(view.layout.rank, view.layout.shape))
    view.layout = {view.layout.dtype, tensor.rank, tensor.shape};
  return true;
}

bool DirectCall::readSize(size_t number, PyObject *object) {
  int overflows = 0;
  if (!PyLong_CheckExact(object))
    return false;
  sizes[number] = PyLong_AsLongLongAndOverflow(object, &overflows);
  layouts[number] = {OPWELD_INT64, 1, &sizes[number]};
  return overflows == 0;
}

bool DirectCall::readInputs(std::span<PyObject *const> arguments) {
  kind = nullptr;
  device = kHost;
  bool isFirst = true;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (module.inputs[i]->role == OPWELD_SIZE) {
      if (!readSize(i, arguments[i]))
        return false;
      continue;
    }
    ArrayView view;
    if (!readInput(i, arguments[i], view))
      return false;
    if (std::exchange(isFirst, false)) {
      kind = view.exchange;
      isTorch = view.isTorch;
      device = view.device;
    }
    // Another library's array on a GPU may be waiting for work on another stream.
    if (!isSame(view.device, device) || (module.target == OPWELD_CUDA && view.exchange != kind) ||
        (!view.isWritable && module.inputs[i]->role == OPWELD_UPDATED))
      return false;
    layouts[i] = view.layout;
    inputs[i] = view.data;
    if (view.exchange && module.inputs[i]->role == OPWELD_UPDATED)
      overwritten.push_back(arguments[i]);
  }
  if (module.target == OPWELD_CUDA)
    return device.device_type == kDLCUDA && device.device_id == module.gpu;
  // The simulator works on copies, in which the runtime cannot see an overlap.
  return module.target == OPWELD_CPU && device.device_type == kDLCPU;
}

bool DirectCall::readTarget(PyObject *object, ArrayView &view) {
  return viewArray(object, strides, view) && view.isWritable && isSame(view.device, device) &&
         (module.target != OPWELD_CUDA || view.exchange == kind) && denseElements(view.layout) >= 0;
}

bool DirectCall::readOutput(PyObject *object, const opweld_tensor_info &tensor, void *&data) {
  ArrayView view;
  if (!readTarget(object, view))
    return false;
  data = view.data;
  if (view.exchange)
    overwritten.push_back(object);
  return view.layout.dtype == tensor.dtype &&
         std::ranges::equal(std::span(view.layout.shape, view.layout.rank),
                            std::span(tensor.shape, tensor.rank));
}

/// Another stream than the current one also concerns the allocator, so it is left to the staging.
bool DirectCall::chooseStream(PyObject *stream, opweld_launch_options &options) const {
  if (stream)
    return false;
  if (module.target == OPWELD_CUDA &&
      kind->current_work_stream(device.device_type, device.device_id, &options.stream) != 0)
    nb::raise_python_error();
  return true;
}

bool DirectCall::chooseWorkspace(PyObject *given, size_t bytes, opweld_launch_options &options,
                                 nb::object &owner) {
  if (given) {
    ArrayView view;
    if (!readTarget(given, view))
      return false;
    options.workspace = view.data;
    options.workspace_bytes = denseElements(view.layout) * opweld_dtype_size(view.layout.dtype);
    return options.workspace_bytes >= bytes &&
           reinterpret_cast<uintptr_t>(view.data) % OPWELD_WORKSPACE_ALIGNMENT == 0;
  }
  if (module.target == OPWELD_CPU || bytes == 0)
    return true;
  int64_t size = bytes;
  int64_t stride = 1;
  NewArray array = allocate(
      {.dtype = OPWELD_UINT8, .rank = 1, .shape = &size, .strides = &stride, .bytes = size});
  owner = std::move(array.object);
  options.workspace = array.data;
  options.workspace_bytes = bytes;
  return true;
}

NewArray DirectCall::allocate(const opweld_tensor_info &tensor) const {
  if (!kind)
    return newNumPyArray(tensor.dtype, tensor.rank, tensor.shape);
  if (module.target == OPWELD_CPU)
    return newHostArray(*kind, tensor);
  return isTorch ? newTorchTensor(tensor, device) : newDeviceArray(*kind, tensor, device);
}

nb::object DirectCall::collectResults(const Binding &binding, std::span<PyObject *const> arguments,
                                      PyObject *out) {
  if (out && (!(PyList_Check(out) || PyTuple_Check(out)) ||
              PySequence_Fast_GET_SIZE(out) != std::ssize(outputs)))
    return {};
  nb::object results = nb::steal(PyTuple_New(outputs.size()));
  if (!results.is_valid())
    nb::raise_python_error();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const opweld_tensor_info &tensor = *binding.outputs[i];
    bool isGiven = out && i < static_cast<size_t>(PySequence_Fast_GET_SIZE(out));
    nb::object result = nb::borrow(isGiven ? PySequence_Fast_GET_ITEM(out, i) : Py_None);
    if (tensor.role == OPWELD_PLACEHOLDER) {
      result = nb::none();
    } else if (tensor.role == OPWELD_ALIAS) {
      if (!result.is_none() && !result.is(arguments[tensor.input]))
        return {};
      result = nb::borrow(arguments[tensor.input]);
    } else if (result.is_none()) {
      NewArray array = allocate(tensor);
      result = std::move(array.object);
      outputs[i] = array.data;
    } else if (!readOutput(result.ptr(), tensor, outputs[i])) {
      return {};
    }
    PyTuple_SET_ITEM(results.ptr(), i, result.release().ptr());
  }
  return results;
}

void DirectCall::noteWrites() const {
  nb::list arrays;
  for (PyObject *array : overwritten)
    arrays.append(nb::handle(array));
  nb::object note = nb::module_::import_("opweld._arrays").attr("note_writes");
  if (!nb::steal(enterPython([&] { return PyObject_CallOneArg(note.ptr(), arrays.ptr()); })))
    nb::raise_python_error();
}

nb::object DirectCall::run(std::span<PyObject *const> arguments, const Keywords &keywords) {
  strides.clear();
  overwritten.clear();
  opweld_launch_options options{.size = sizeof(options), .threads = threads};
  if (arguments.size() != inputs.size() || !readInputs(arguments) ||
      !chooseStream(keywords.stream, options))
    return {};
  SharedBinding binding = module.bind(layouts);
  nb::object workspace;
  if (!binding || !chooseWorkspace(keywords.workspace, binding->workspaceBytes, options, workspace))
    return {};
  nb::object results = collectResults(*binding, arguments, keywords.out);
  if (!results.is_valid())
    return results;
  binding->launch(inputs.data(), outputs.data(), options);
  if (!overwritten.empty())
    noteWrites();
  return results;
}

} // namespace opweld::python
