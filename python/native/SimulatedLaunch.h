// The simulator takes only memory of its own, so host arrays are copied there and back.

#ifndef OPWELD_PYTHON_NATIVE_SIMULATEDLAUNCH_H
#define OPWELD_PYTHON_NATIVE_SIMULATEDLAUNCH_H

#include "opweld/runtime.h"

namespace opweld::python {

/// As `opweld_launch`, with the host's addresses.
opweld_status launchSimulated(const opweld_binding *binding, void *const *inputs,
                              void *const *outputs, const opweld_launch_options *options);

} // namespace opweld::python

#endif // OPWELD_PYTHON_NATIVE_SIMULATEDLAUNCH_H
