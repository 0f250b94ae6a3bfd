#include "python/native/Arrays.h"

#include "python/native/ResultMemory.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace opweld::python {
namespace {

// The names that DLPack's Python protocol gives to its capsules.
constexpr const char *kPlainCapsule = "dltensor";
constexpr const char *kVersionedCapsule = "dltensor_versioned";
constexpr const char *kExchangeCapsule = "dlpack_exchange_api";

struct TypeRow {
  int numPy;
  DLDataType dlPack;
};

/// In the order of `opweld_dtype`.
constexpr std::array<TypeRow, 15> kTypes = {{
    {NPY_BOOL, {kDLBool, 8, 1}},
    {NPY_INT8, {kDLInt, 8, 1}},
    {NPY_INT16, {kDLInt, 16, 1}},
    {NPY_INT32, {kDLInt, 32, 1}},
    {NPY_INT64, {kDLInt, 64, 1}},
    {NPY_UINT8, {kDLUInt, 8, 1}},
    {NPY_UINT16, {kDLUInt, 16, 1}},
    {NPY_UINT32, {kDLUInt, 32, 1}},
    {NPY_UINT64, {kDLUInt, 64, 1}},
    {NPY_FLOAT16, {kDLFloat, 16, 1}},
    {NPY_NOTYPE, {kDLBfloat, 16, 1}},
    {NPY_FLOAT32, {kDLFloat, 32, 1}},
    {NPY_FLOAT64, {kDLFloat, 64, 1}},
    {NPY_COMPLEX64, {kDLComplex, 64, 1}},
    {NPY_COMPLEX128, {kDLComplex, 128, 1}},
}};

/// By NumPy's type number; -1 for a type that opweld lacks.
constexpr auto kFromNumPy = [] {
  std::array<int, NPY_NTYPES_LEGACY> types{};
  types.fill(-1);
  for (size_t type = 0; type < kTypes.size(); ++type)
    if (kTypes[type].numPy != NPY_NOTYPE)
      types[kTypes[type].numPy] = type;
  types[NPY_LONGLONG] = OPWELD_INT64;
  types[NPY_ULONGLONG] = OPWELD_UINT64;
  return types;
}();

int64_t sizeOf(opweld_dtype type) { return kTypes[type].dlPack.bits / 8; }

/// What is known about a type that is not NumPy's.
struct Kind {
  PyTypeObject *type;
  const DLPackExchangeAPI *exchange;
  bool isTorch;
};

// The GIL guards these, and their references are never given up.
constinit std::array<PyArray_Descr *, kTypes.size()> descriptors = {};
constinit PyObject *resultHandler = nullptr;
constinit PyObject *requiresGradName = nullptr;
constinit std::array<Kind, 4> recentKinds = {};

PyArray_Descr *descriptorOf(opweld_dtype type) {
  if (descriptors[type])
    return descriptors[type];
  if (type != OPWELD_BFLOAT16)
    return descriptors[type] = PyArray_DescrFromType(kTypes[type].numPy);
  nb::object scalar = nb::module_::import_("ml_dtypes").attr("bfloat16");
  if (!PyArray_DescrConverter(scalar.ptr(), &descriptors[type]))
    nb::raise_python_error();
  return descriptors[type];
}

int typeOf(const PyArray_Descr *descriptor) {
  if (descriptor->type_num >= 0 && descriptor->type_num < NPY_NTYPES_LEGACY)
    return kFromNumPy[descriptor->type_num];
  bool isBFloat16 = std::string_view(descriptor->typeobj->tp_name) == "ml_dtypes.bfloat16";
  return isBFloat16 ? OPWELD_BFLOAT16 : -1;
}

bool viewNumPy(PyArrayObject *array, StrideStore &store, ArrayView &view) {
  int type = typeOf(PyArray_DESCR(array));
  if (type < 0 || !PyArray_ISNOTSWAPPED(array) || !PyArray_ISALIGNED(array))
    return false;
  size_t rank = PyArray_NDIM(array);
  view = {.data = PyArray_DATA(array),
          .layout = {static_cast<opweld_dtype>(type), rank, PyArray_DIMS(array)},
          .isWritable = PyArray_ISWRITEABLE(array) != 0};
  if (PyArray_IS_C_CONTIGUOUS(array))
    return true;
  int64_t size = sizeOf(view.layout.dtype);
  std::vector<int64_t> &strides = store.emplace_front(rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (PyArray_STRIDE(array, axis) % size != 0)
      return false;
    strides[axis] = PyArray_STRIDE(array, axis) / size;
  }
  view.layout.strides = strides.data();
  return true;
}

bool viewTensor(const DLTensor &tensor, ArrayView &view) {
  const TypeRow *row = std::ranges::find_if(kTypes, [&](const TypeRow &known) {
    return known.dlPack.code == tensor.dtype.code && known.dlPack.bits == tensor.dtype.bits;
  });
  if (row == kTypes.end() || tensor.dtype.lanes != 1)
    return false;
  view = {.data = static_cast<std::byte *>(tensor.data) + tensor.byte_offset,
          .layout = {static_cast<opweld_dtype>(row - kTypes.begin()),
                     static_cast<size_t>(tensor.ndim), tensor.shape, tensor.strides},
          .device = tensor.device};
  if (view.device.device_type == kDLCPU || view.device.device_type == kDLCUDAHost)
    view.device = kHost;
  return true;
}

Kind inspect(nb::handle type) {
  Kind kind{reinterpret_cast<PyTypeObject *>(type.ptr())};
  nb::object table = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  const DLPackExchangeAPIHeader *header = nullptr;
  if (PyCapsule_IsValid(table.ptr(), kExchangeCapsule))
    header =
        static_cast<DLPackExchangeAPIHeader *>(PyCapsule_GetPointer(table.ptr(), kExchangeCapsule));
  while (header && header->version.major != DLPACK_MAJOR_VERSION)
    header = header->prev_api;
  kind.exchange = reinterpret_cast<const DLPackExchangeAPI *>(header);
  kind.isTorch = nb::hasattr(type, "__torch_function__") && nb::hasattr(type, "is_neg");
  return kind;
}

Kind kindOf(PyTypeObject *type) {
  if (const Kind *known = std::ranges::find(recentKinds, type, &Kind::type);
      known != recentKinds.end())
    return *known;
  Kind kind = inspect(reinterpret_cast<PyObject *>(type));
  PyTypeObject *dropped = recentKinds.back().type;
  std::shift_right(recentKinds.begin(), recentKinds.end(), 1);
  recentKinds.front() = kind;
  Py_INCREF(type);
  Py_XDECREF(dropped);
  return kind;
}

/// PyTorch's exchange table ignores autograd, and a pending conjugation or negation. Only complex
/// tensors and their imaginary parts, whose elements are never adjacent, have those.
bool meansMoreThanItsMemory(nb::handle tensor, const opweld_layout &layout) {
  if (nb::getattr(tensor, requiresGradName).is(Py_True) &&
      nb::module_::import_("torch").attr("is_grad_enabled")().is(Py_True))
    return true;
  if (layout.dtype >= OPWELD_COMPLEX64 && tensor.attr("is_conj")().is(Py_True))
    return true;
  bool hasAdjacent = layout.rank > 0 && layout.shape[layout.rank - 1] > 1 &&
                     (!layout.strides || layout.strides[layout.rank - 1] == 1);
  return !hasAdjacent && tensor.attr("is_neg")().is(Py_True);
}

bool isAligned(const ArrayView &view) {
  bool isComplex = view.layout.dtype >= OPWELD_COMPLEX64;
  uintptr_t alignment = sizeOf(view.layout.dtype) / (isComplex ? 2 : 1);
  return (reinterpret_cast<uintptr_t>(view.data) & (alignment - 1)) == 0;
}

bool viewExchanged(PyObject *object, StrideStore &store, ArrayView &view) {
  Kind kind = kindOf(Py_TYPE(object));
  if (!kind.exchange)
    return false;
  // A borrowed tensor cannot say that it is read-only, which those of PyTorch never are.
  DLTensor borrowed{.device = kHost};
  DLManagedTensorVersioned *shared = nullptr;
  auto borrow = kind.isTorch ? kind.exchange->dltensor_from_py_object_no_sync : nullptr;
  if (borrow ? borrow(object, &borrowed)
             : kind.exchange->managed_tensor_from_py_object_no_sync(object, &shared)) {
    PyErr_Clear();
    return false;
  }
  bool isPlain = viewTensor(shared ? shared->dl_tensor : borrowed, view);
  view.exchange = kind.exchange;
  view.isTorch = kind.isTorch;
  if (shared) {
    isPlain = isPlain && (shared->flags & DLPACK_FLAG_BITMASK_IS_COPIED) == 0;
    view.isWritable = (shared->flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0;
    for (const int64_t **list : {&view.layout.shape, &view.layout.strides})
      if (isPlain && *list)
        *list = store.emplace_front(*list, *list + view.layout.rank).data();
    if (shared->deleter)
      shared->deleter(shared);
  }
  return isPlain && isAligned(view) &&
         !(kind.isTorch && meansMoreThanItsMemory(object, view.layout));
}

/// Null unless it is a capsule of a known version that nobody has consumed.
DLTensor *openCapsule(PyObject *capsule, uint64_t &flags) {
  if (PyCapsule_IsValid(capsule, kPlainCapsule))
    return static_cast<DLTensor *>(PyCapsule_GetPointer(capsule, kPlainCapsule));
  if (!PyCapsule_IsValid(capsule, kVersionedCapsule))
    return nullptr;
  auto *versioned =
      static_cast<DLManagedTensorVersioned *>(PyCapsule_GetPointer(capsule, kVersionedCapsule));
  if (versioned->version.major != DLPACK_MAJOR_VERSION)
    return nullptr;
  flags = versioned->flags;
  return &versioned->dl_tensor;
}

void *allocate(size_t bytes) {
  void *data = allocateResult(bytes);
  if (!data)
    fail(OPWELD_OUT_OF_MEMORY,
         ("there is no memory for a result of " + std::to_string(bytes) + " bytes").c_str());
  return data;
}

NewArray adopt(const DLPackExchangeAPI &kind, DLManagedTensorVersioned *managed) {
  void *data = static_cast<std::byte *>(managed->dl_tensor.data) + managed->dl_tensor.byte_offset;
  void *object = nullptr;
  if (kind.managed_tensor_to_py_object_no_sync(managed, &object) != 0)
    nb::raise_python_error();
  return {nb::steal(static_cast<PyObject *>(object)), data};
}

DLTensor prototypeOf(const opweld_tensor_info &tensor, DLDevice device) {
  return {.device = device,
          .ndim = static_cast<int32_t>(tensor.rank),
          .dtype = kTypes[tensor.dtype].dlPack,
          .shape = const_cast<int64_t *>(tensor.shape),
          .strides = const_cast<int64_t *>(tensor.strides)};
}

} // namespace

void importNumPy() {
  if (_import_array() < 0)
    nb::raise_python_error();
  static constinit PyDataMem_Handler handler = {
      "opweld",
      1,
      {nullptr, [](void *, size_t bytes) { return allocateResult(bytes); },
       [](void *, size_t count, size_t size) {
         void *data = allocateResult(count * size);
         return data ? std::memset(data, 0, count * size) : data;
       },
       [](void *, void *data, size_t bytes) { return resizeResult(data, bytes); },
       [](void *, void *data, size_t) { freeResult(data); }}};
  resultHandler = nb::capsule(&handler, "mem_handler").release().ptr();
  requiresGradName = PyUnicode_InternFromString("requires_grad");
}

bool viewArray(PyObject *object, StrideStore &store, ArrayView &view) {
  return PyArray_Check(object) ? viewNumPy(reinterpret_cast<PyArrayObject *>(object), store, view)
                               : viewExchanged(object, store, view);
}

bool viewCapsule(PyObject *capsule, ArrayView &view) {
  uint64_t flags = 0;
  const DLTensor *tensor = openCapsule(capsule, flags);
  if (!tensor || !viewTensor(*tensor, view))
    return false;
  view.isWritable = (flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) == 0;
  return true;
}

void relabelAsBFloat16(nb::handle capsule) {
  uint64_t flags = 0;
  DLTensor *tensor = openCapsule(capsule.ptr(), flags);
  if (tensor && tensor->dtype.bits == 16)
    tensor->dtype = kTypes[OPWELD_BFLOAT16].dlPack;
}

NewArray newNumPyArray(opweld_dtype type, size_t rank, const int64_t *shape) {
  PyArray_Descr *descriptor = descriptorOf(type);
  size_t bytes = sizeOf(type);
  for (int64_t size : std::span(shape, rank))
    bytes *= size;
  void *data = allocate(bytes);
  Py_INCREF(descriptor);
  PyObject *array = PyArray_NewFromDescr(&PyArray_Type, descriptor, rank, shape, nullptr, data,
                                         NPY_ARRAY_CARRAY, nullptr);
  if (!array) {
    freeResult(data);
    nb::raise_python_error();
  }
  // As NumPy does under `PyDataMem_SetHandler`, which takes longer than a whole small call.
  auto *fields = reinterpret_cast<PyArrayObject_fields *>(array);
  fields->mem_handler = Py_NewRef(resultHandler);
  fields->flags |= NPY_ARRAY_OWNDATA;
  return {nb::steal(array), data};
}

NewArray newHostArray(const DLPackExchangeAPI &kind, const opweld_tensor_info &tensor) {
  // The array may outlive the binding, so the shape and the strides follow the struct.
  auto *managed = static_cast<DLManagedTensorVersioned *>(
      ::operator new(sizeof(DLManagedTensorVersioned) + 2 * tensor.rank * sizeof(int64_t)));
  new (managed) DLManagedTensorVersioned{.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                                         .dl_tensor = prototypeOf(tensor, kHost)};
  managed->deleter = [](DLManagedTensorVersioned *self) {
    freeResult(self->dl_tensor.data);
    ::operator delete(self);
  };
  auto *shape = reinterpret_cast<int64_t *>(managed + 1);
  int64_t *strides = std::copy_n(tensor.shape, tensor.rank, shape);
  std::copy_n(tensor.strides, tensor.rank, strides);
  managed->dl_tensor.shape = shape;
  managed->dl_tensor.strides = strides;
  std::unique_ptr<DLManagedTensorVersioned, decltype(managed->deleter)> owner(managed,
                                                                              managed->deleter);
  managed->dl_tensor.data = allocate(tensor.bytes);
  return adopt(kind, owner.release());
}

NewArray newDeviceArray(const DLPackExchangeAPI &kind, const opweld_tensor_info &tensor,
                        DLDevice device) {
  DLTensor prototype = prototypeOf(tensor, device);
  DLManagedTensorVersioned *managed = nullptr;
  std::string problem;
  auto setError = [](void *text, const char *, const char *message) {
    *static_cast<std::string *>(text) = message;
  };
  if (kind.managed_tensor_allocator(&prototype, &managed, &problem, setError) != 0)
    fail(OPWELD_OUT_OF_MEMORY, problem.c_str());
  return adopt(kind, managed);
}

NewArray newTorchTensor(const opweld_tensor_info &tensor, DLDevice device) {
  nb::module_ torch = nb::module_::import_("torch");
  nb::list shape;
  for (int64_t size : std::span(tensor.shape, tensor.rank))
    shape.append(size);
  nb::object made =
      torch.attr("empty")(shape, nb::arg("dtype") = torch.attr(opweld_dtype_name(tensor.dtype)),
                          nb::arg("device") = torch.attr("device")("cuda", device.device_id));
  return {made, std::bit_cast<void *>(nb::cast<uintptr_t>(made.attr("data_ptr")()))};
}

} // namespace opweld::python
