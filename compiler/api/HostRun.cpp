#include "compiler/api/HostRun.h"

#include "compiler/api/Modules.h"
#include "runtime/ModuleFormat.h"
#include "runtime/api/Boundary.h"

#include <unistd.h>

namespace opweld::api {
namespace {

bool isWritten(const opweld_tensor_info &tensor) {
  return tensor.role == OPWELD_UPDATED || tensor.role == OPWELD_WRITTEN;
}

/// The inputs, then the outputs.
std::vector<opweld_tensor_info> tensorsOf(const opweld_binding *binding) {
  std::vector<opweld_tensor_info> tensors;
  for (auto tensorAt : {opweld_binding_input, opweld_binding_output})
    for (size_t k = 0; const opweld_tensor_info *tensor = tensorAt(binding, k); ++k)
      tensors.push_back(*tensor);
  return tensors;
}

/// Linux grants more than it has, and then ends the process that touches it.
Status reserve(std::span<const opweld_tensor_info> tensors, std::vector<AlignedBuffer> &memory) {
  int64_t left = sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE);
  for (const opweld_tensor_info &tensor : tensors) {
    int64_t bytes = isWritten(tensor) ? tensor.bytes : 0;
    left -= bytes;
    if (left < 0 || !memory.emplace_back().reserve(bytes))
      return Error{"out of memory for the results of all ops", Error::Kind::OutOfMemory};
  }
  return Success{};
}

/// Launches on a GPU's copies of host memory. After the first failure it does nothing more.
class Mirror {
public:
  explicit Mirror(opweld_target target) : status(opweld_device_open(target, &device)) {}
  Mirror(const Mirror &) = delete;
  Mirror &operator=(const Mirror &) = delete;
  ~Mirror() {
    for (void *address : addresses)
      opweld_device_deallocate(device, address);
    opweld_device_free(device);
  }

  opweld_status launch(const opweld_binding *binding, std::span<const opweld_tensor_info> tensors,
                       std::span<void *const> host, size_t inputCount) {
    for (size_t k = 0; k < tensors.size(); ++k) {
      void *address = allocate(k < inputCount || isWritten(tensors[k]) ? tensors[k].bytes : 0);
      if (status == OPWELD_OK && k < inputCount)
        status = opweld_device_upload(device, address, host[k], tensors[k].bytes);
    }
    opweld_launch_options options{.size = sizeof options};
    options.workspace_bytes = opweld_binding_workspace_bytes(binding);
    options.workspace = allocate(options.workspace_bytes);
    if (status == OPWELD_OK)
      status = opweld_launch(binding, addresses.data(), addresses.data() + inputCount, &options);
    if (status == OPWELD_OK)
      status = opweld_device_synchronize(device, nullptr);
    for (size_t k = 0; k < tensors.size() && status == OPWELD_OK; ++k)
      if (isWritten(tensors[k]))
        status = opweld_device_download(device, host[k], addresses[k], tensors[k].bytes);
    return status;
  }

private:
  void *allocate(size_t bytes) {
    void *&address = addresses.emplace_back();
    if (status == OPWELD_OK)
      status = opweld_device_allocate(device, bytes, &address);
    return address;
  }

  opweld_device *device = nullptr;
  opweld_status status;
  std::vector<void *> addresses;
};

/// Takes ownership of `binding`.
Result<HostRun> launch(opweld_target target, opweld_binding *binding,
                       std::span<const void *const> inputs, int threads) {
  HostRun run{{binding, opweld_binding_free}};
  std::vector<opweld_tensor_info> tensors = tensorsOf(binding);
  if (Status status = reserve(tensors, run.memory); !status)
    return status.error();
  std::vector<void *> host;
  for (size_t k = 0; k < tensors.size(); ++k) {
    void *own = isWritten(tensors[k]) ? run.memory[k].data() : nullptr;
    bool isInput = k < inputs.size();
    if (isInput && tensors[k].bytes != 0 && !inputs[k])
      return isNull("input " + std::to_string(k));
    // An element that no kernel stores then shows as NaN.
    if (own && tensors[k].bytes != 0)
      isInput ? std::memcpy(own, inputs[k], tensors[k].bytes)
              : std::memset(own, 0xff, tensors[k].bytes);
    (isInput ? run.updatedInputs : run.outputs).push_back(own);
    host.push_back(isInput && !own ? const_cast<void *>(inputs[k]) : own);
  }
  opweld_launch_options options{.size = sizeof options, .threads = threads};
  opweld_status status =
      target == OPWELD_CPU
          ? opweld_launch(binding, host.data(), host.data() + inputs.size(), &options)
          : Mirror(target).launch(binding, tensors, host, inputs.size());
  if (status != OPWELD_OK)
    return lastError(status);
  return run;
}

} // namespace

std::span<const int64_t> HostRun::symbols() const {
  size_t count = 0;
  const int64_t *values = opweld_binding_symbols(binding.get(), &count);
  return {values, count};
}

Result<HostRun> runOnCopies(const opweld_module *module, std::span<const int64_t> symbols,
                            std::span<const void *const> inputs, int threads) {
  if (size_t expected = opweld_module_input_count(module); inputs.size() != expected)
    return Error{"found " + std::to_string(inputs.size()) + " inputs, expected " +
                 std::to_string(expected)};
  opweld_binding *binding = nullptr;
  if (opweld_status status = opweld_bind_symbols(module, symbols.data(), symbols.size(), &binding))
    return lastError(status);
  return launch(opweld_module_target(module), binding, inputs, threads);
}

Result<HostRun> runAlike(const ModuleImage &image, const Weights *weights, const HostRun &earlier,
                         std::span<const void *const> inputs, int threads) {
  opweld_module *module = nullptr;
  if (Status status = loadModule(serializeModule(image), weights, &module); !status)
    return status.error();
  std::unique_ptr<opweld_module, void (*)(opweld_module *)> owner(module, opweld_module_free);
  std::vector<opweld_layout> layouts;
  while (const opweld_tensor_info *input =
             opweld_binding_input(earlier.binding.get(), layouts.size()))
    layouts.push_back({input->dtype, input->rank, input->shape, input->strides});
  opweld_binding *binding = nullptr;
  if (opweld_status status = opweld_bind(module, layouts.data(), layouts.size(), &binding))
    return lastError(status);
  return launch(opweld_module_target(module), binding, inputs, threads);
}

} // namespace opweld::api
