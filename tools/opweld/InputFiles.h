// A module's arguments, filled from .npy files.

#ifndef OPWELD_TOOLS_OPWELD_INPUTFILES_H
#define OPWELD_TOOLS_OPWELD_INPUTFILES_H

#include "runtime/Module.h"
#include "tools/opweld/HostTensors.h"

namespace opweld::cli {

struct BoundTensors {
  std::shared_ptr<const Binding> binding;
  HostTensors tensors;
};

/// Reads one file for each input, and binds the module to their shapes. `name` is the graph's file.
Result<BoundTensors> loadInputs(const Module &loaded, const std::string &name,
                                std::span<const std::string> paths);

/// The elements of `tensor` in row-major order.
std::string gather(DataType type, const BoundTensor &tensor, const void *data);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_INPUTFILES_H
