// A module with the bindings that it was last called with. The GIL guards it.

#ifndef OPWELD_PYTHON_NATIVE_LOADEDMODULE_H
#define OPWELD_PYTHON_NATIVE_LOADEDMODULE_H

#include "python/native/Errors.h"

#include <map>
#include <memory>
#include <span>
#include <vector>

namespace opweld::python {

/// A binding, with what every call asks of it. A launch without the GIL shares in owning it.
class Binding {
public:
  Binding(const opweld_module *module, opweld_binding *handle);

  const opweld_binding *get() const { return handle.get(); }
  bool fits(std::span<const opweld_layout> layouts) const {
    return opweld_binding_fits(handle.get(), layouts.data(), layouts.size()) != 0;
  }

  /// Raises an error, and releases the GIL if the launch is long.
  void launch(void *const *inputAddresses, void *const *outputAddresses,
              const opweld_launch_options &options) const;

  std::vector<const opweld_tensor_info *> inputs;
  std::vector<const opweld_tensor_info *> outputs;
  size_t workspaceBytes;

private:
  std::unique_ptr<opweld_binding, decltype(&opweld_binding_free)> handle;
  decltype(&opweld_launch) launcher;
  bool isLong;
};

using SharedBinding = std::shared_ptr<Binding>;

class LoadedModule {
public:
  /// Takes the module over.
  explicit LoadedModule(opweld_module *module);
  LoadedModule(const LoadedModule &) = delete;
  LoadedModule &operator=(const LoadedModule &) = delete;
  ~LoadedModule();

  const opweld_module *get() const { return handle.get(); }

  /// Null if the inputs do not fit, with the reason in `opweld_last_error`.
  SharedBinding bind(std::span<const opweld_layout> layouts);
  /// Raises an error.
  SharedBinding bindSymbols(const std::vector<int64_t> &symbols);

  opweld_target target;
  int gpu;
  std::vector<const opweld_tensor_info *> inputs;
  std::vector<const opweld_tensor_info *> outputs;

private:
  std::unique_ptr<opweld_module, decltype(&opweld_module_free)> handle;
  /// The latest comes first.
  std::vector<SharedBinding> recent;
  std::map<std::vector<int64_t>, SharedBinding> bySymbols;
};

} // namespace opweld::python

#endif // OPWELD_PYTHON_NATIVE_LOADEDMODULE_H
