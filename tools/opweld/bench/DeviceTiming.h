// Times modules against a copy on a GPU, by the GPU's own clock.

#ifndef OPWELD_TOOLS_OPWELD_BENCH_DEVICETIMING_H
#define OPWELD_TOOLS_OPWELD_BENCH_DEVICETIMING_H

#include "tools/opweld/DeviceTensors.h"

#include <span>

namespace opweld::cli {

/// The median seconds for one launch of each binding on `tensors`, and then for one copy of
/// `copyBytes` within the device. Launches are queued back to back, between two events.
Result<std::vector<double>> timeOnDevice(const Device &device,
                                         std::span<const Binding *const> bindings,
                                         const DeviceTensors &tensors, int64_t copyBytes);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_BENCH_DEVICETIMING_H
