// The parts of `opweld._native`, whose types are in `opweld/_native.pyi`.

#ifndef OPWELD_PYTHON_NATIVE_EXTENSION_H
#define OPWELD_PYTHON_NATIVE_EXTENSION_H

#include "python/native/Errors.h"

namespace opweld::python {

void defineRuntime(nb::module_ &scope);
void defineTorch(nb::module_ &scope);

} // namespace opweld::python

#endif // OPWELD_PYTHON_NATIVE_EXTENSION_H
