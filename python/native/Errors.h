// Turns the library's failures into Python's exceptions.

#ifndef OPWELD_PYTHON_NATIVE_ERRORS_H
#define OPWELD_PYTHON_NATIVE_ERRORS_H

#include "opweld/runtime.h"
#include "python/native/Gil.h"

#include <nanobind/nanobind.h>

#include <cstring>

namespace opweld::python {

namespace nb = nanobind;

/// Messages and names may quote bytes of a file that are no UTF-8.
inline nb::object decode(const char *text) {
  return nb::steal(PyUnicode_DecodeUTF8(text, std::strlen(text), "backslashreplace"));
}

[[noreturn]] inline void fail(opweld_status status, const char *message) {
  nb::object text = decode(message);
  nb::object type = nb::module_::import_("opweld._errors")
                        .attr(status == OPWELD_UNSUPPORTED ? "UnsupportedError" : "Error");
  PyErr_SetObject(type.ptr(), text.ptr());
  nb::raise_python_error();
}

inline void check(opweld_status status) {
  if (status != OPWELD_OK)
    fail(status, opweld_last_error());
}

/// Lets other Python threads run during `work`, which returns a status.
template <typename Work>
void checkWithoutGil(Work work) {
  check([&] {
    ReleasedGil gil;
    return work();
  }());
}

} // namespace opweld::python

#endif // OPWELD_PYTHON_NATIVE_ERRORS_H
