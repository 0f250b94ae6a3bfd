// Runs launches on the OpenMP threads that another library has brought into the process. They spin
// after each of its ops, so a second pool would have to fight them for the cores.

#ifndef OPWELD_PYTHON_NATIVE_OPENMP_H
#define OPWELD_PYTHON_NATIVE_OPENMP_H

#include "opweld/runtime.h"

namespace opweld::python {

/// Whether an OpenMP runtime is loaded. It loads none. Needs the GIL.
bool findOpenMp();

/// Changes nothing if there is none. `options` must stay where it is during the launch.
void runOnOpenMp(opweld_launch_options &options);

} // namespace opweld::python

#endif // OPWELD_PYTHON_NATIVE_OPENMP_H
