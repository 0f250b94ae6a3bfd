// The base class of `opweld.Module`. It is written against CPython itself, because a call through
// vectorcall needs no tuple, no method lookup and no choice of an overload.

#ifndef OPWELD_PYTHON_NATIVE_CALLABLE_H
#define OPWELD_PYTHON_NATIVE_CALLABLE_H

#include "python/native/Errors.h"

namespace opweld::python {

/// `Callable(loaded, threads)`. Calls that are not direct go to the method `_call_staged`.
nb::object createCallableType();

} // namespace opweld::python

#endif // OPWELD_PYTHON_NATIVE_CALLABLE_H
