#include "python/native/LoadedModule.h"

#include "python/native/ResultMemory.h"
#include "python/native/SimulatedLaunch.h"

#include <algorithm>

namespace opweld::python {
namespace {

/// A few microseconds. Taking the GIL back from a busy thread can take milliseconds.
constexpr int64_t kLongWork = 256 << 10;
constexpr size_t kRecentBindings = 16;
constexpr size_t kBindingsBySymbols = 256;

template <typename Handle>
std::vector<const opweld_tensor_info *>
listOf(const Handle *handle, const opweld_tensor_info *(*at)(const Handle *, size_t)) {
  std::vector<const opweld_tensor_info *> tensors;
  while (const opweld_tensor_info *tensor = at(handle, tensors.size()))
    tensors.push_back(tensor);
  return tensors;
}

} // namespace

Binding::Binding(const opweld_module *module, opweld_binding *handle)
    : inputs(listOf(handle, opweld_binding_input)), outputs(listOf(handle, opweld_binding_output)),
      workspaceBytes(opweld_binding_workspace_bytes(handle)), handle(handle, opweld_binding_free),
      launcher(opweld_module_target(module) == OPWELD_CUDA_SIM ? launchSimulated : opweld_launch),
      // A GPU's driver may block, and the simulator is slow.
      isLong(opweld_binding_work(handle) >= kLongWork ||
             opweld_module_target(module) != OPWELD_CPU) {}

void Binding::launch(void *const *inputAddresses, void *const *outputAddresses,
                     const opweld_launch_options &options) const {
  auto run = [&] { return launcher(handle.get(), inputAddresses, outputAddresses, &options); };
  if (isLong)
    checkWithoutGil(run);
  else
    check(run());
}

LoadedModule::LoadedModule(opweld_module *module)
    : target(opweld_module_target(module)), gpu(opweld_module_gpu(module)),
      inputs(listOf(module, opweld_module_input)), outputs(listOf(module, opweld_module_output)),
      handle(module, opweld_module_free) {}

/// Modules share the memory of results. The others soon have their part of it back.
LoadedModule::~LoadedModule() { stopKeepingResults(); }

SharedBinding LoadedModule::bind(std::span<const opweld_layout> layouts) {
  auto found = std::ranges::find_if(recent, [&](auto &known) { return known->fits(layouts); });
  if (found == recent.end()) {
    opweld_binding *binding = nullptr;
    if (opweld_bind(get(), layouts.data(), layouts.size(), &binding) != OPWELD_OK)
      return nullptr;
    if (recent.size() == kRecentBindings)
      recent.pop_back();
    found = recent.insert(recent.end(), std::make_shared<Binding>(get(), binding));
  }
  std::rotate(recent.begin(), found, found + 1);
  return recent.front();
}

SharedBinding LoadedModule::bindSymbols(const std::vector<int64_t> &symbols) {
  if (auto found = bySymbols.find(symbols); found != bySymbols.end())
    return found->second;
  opweld_binding *binding = nullptr;
  check(opweld_bind_symbols(get(), symbols.data(), symbols.size(), &binding));
  if (bySymbols.size() == kBindingsBySymbols)
    bySymbols.clear();
  return bySymbols[symbols] = std::make_shared<Binding>(get(), binding);
}

} // namespace opweld::python
