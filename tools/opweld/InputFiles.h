// A module's arguments, filled from .npy files.

#ifndef OPWELD_TOOLS_OPWELD_INPUTFILES_H
#define OPWELD_TOOLS_OPWELD_INPUTFILES_H

#include "tools/opweld/HostTensors.h"

#include <span>

namespace opweld::cli {

struct BoundTensors {
  Binding binding;
  HostTensors tensors;
};

/// Reads one file for each input, and binds the module to their shapes. `name` is the graph's file.
Result<BoundTensors> loadInputs(const Module &loaded, const std::string &name,
                                std::span<const std::string> paths);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_INPUTFILES_H
