#include "python/native/Callable.h"

#include "python/native/DirectCall.h"

#include <structmember.h>

#include <utility>

namespace opweld::python {
namespace {

struct Callable {
  PyObject base;
  vectorcallfunc call;
  /// Owns `module`.
  PyObject *owner;
  LoadedModule *module;
  int threads;
  /// Null while a call uses it; calls that overlap make their own.
  DirectCall *idle;
};

bool readKeywords(PyObject *names, PyObject *const *values, DirectCall::Keywords &keywords) {
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); ++i) {
    auto is = [&](const char *name) {
      return PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, i), name) == 0;
    };
    PyObject *value = values[i] == Py_None ? nullptr : values[i];
    if (is("out"))
      keywords.out = value;
    else if (is("workspace"))
      keywords.workspace = value;
    else if (is("stream"))
      keywords.stream = value;
    else
      return false;
  }
  return true;
}

nb::object callDirectly(Callable &self, std::span<PyObject *const> arguments, PyObject *names) {
  DirectCall::Keywords keywords;
  if (names && !readKeywords(names, arguments.data() + arguments.size(), keywords))
    return {};
  std::unique_ptr<DirectCall> call(std::exchange(self.idle, nullptr));
  if (!call)
    call = std::make_unique<DirectCall>(*self.module, self.threads);
  nb::object results = call->run(arguments, keywords);
  if (!self.idle)
    self.idle = call.release();
  return results;
}

PyObject *call(PyObject *self, PyObject *const *arguments, size_t flaggedCount, PyObject *names) {
  try {
    size_t count = PyVectorcall_NARGS(flaggedCount);
    nb::object results =
        callDirectly(*reinterpret_cast<Callable *>(self), {arguments, count}, names);
    if (results.is_valid())
      return results.release().ptr();
    nb::object staged = nb::getattr(self, "_call_staged");
    return enterPython([&] { return PyObject_Vectorcall(staged.ptr(), arguments, count, names); });
  } catch (nb::python_error &error) {
    error.restore();
    return nullptr;
  } catch (const std::bad_alloc &) {
    return PyErr_NoMemory();
  }
}

PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *) {
  PyObject *owner = nullptr;
  int threads = 0;
  LoadedModule *module = nullptr;
  if (!PyArg_ParseTuple(arguments, "Oi", &owner, &threads))
    return nullptr;
  if (!nb::try_cast(nb::handle(owner), module) || !module)
    return PyErr_Format(PyExc_TypeError, "a module is made by opweld.compile or opweld.load");
  // Before Python 3.12, a class that is written in Python does not inherit the flag.
  if (type->tp_call == PyVectorcall_Call)
    type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  auto *self = reinterpret_cast<Callable *>(type->tp_alloc(type, 0));
  if (!self)
    return nullptr;
  self->call = call;
  self->owner = Py_NewRef(owner);
  self->module = module;
  self->threads = threads;
  return &self->base;
}

void destroy(PyObject *object) {
  auto *self = reinterpret_cast<Callable *>(object);
  delete self->idle;
  Py_DECREF(self->owner);
  PyTypeObject *type = Py_TYPE(object);
  type->tp_free(object);
  Py_DECREF(type);
}

} // namespace

nb::object createCallableType() {
  static constinit PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Callable, call), READONLY},
      {"_loaded", T_OBJECT, offsetof(Callable, owner), READONLY},
      {"_threads", T_INT, offsetof(Callable, threads), READONLY},
      {}};
  PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void *>(create)},
                         {Py_tp_dealloc, reinterpret_cast<void *>(destroy)},
                         {Py_tp_call, reinterpret_cast<void *>(PyVectorcall_Call)},
                         {Py_tp_members, members},
                         {}};
  PyType_Spec spec{"opweld._native.Callable", sizeof(Callable), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL, slots};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type.is_valid())
    nb::raise_python_error();
  return type;
}

} // namespace opweld::python
