// The instruction set extensions that the host can run, by name.

#ifndef OPWELD_RUNTIME_CPU_FEATURES_H
#define OPWELD_RUNTIME_CPU_FEATURES_H

#include "runtime/launcher/Cpu.h"

#include <string>
#include <string_view>
#include <vector>

namespace opweld {

/// The features that the runtime can test for and that both the CPU and the operating system
/// support, by their LLVM names. Code that uses only these will load.
std::vector<std::string> hostCpuFeatures();

/// False also for a name that the runtime does not know.
bool hostHasCpuFeature(std::string_view name);

/// For a name that the runtime does not know, a bit that no host has.
launcher::FeatureSet cpuFeatureBit(std::string_view name);

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_FEATURES_H
