// The C functions that give a module's run-time sizes values, and launch it.

#include "runtime/api/Boundary.h"
#include "runtime/api/Handles.h"

using namespace opweld;
using namespace opweld::api;

namespace {

bool isReadable(const opweld_layout &input) {
  return static_cast<unsigned>(input.dtype) <= OPWELD_COMPLEX128 &&
         (input.shape || input.rank == 0);
}

InputLayout viewOf(const opweld_layout &input) {
  return {static_cast<DataType>(input.dtype),
          {input.shape, input.rank},
          {input.strides, input.strides ? input.rank : 0}};
}

Result<std::vector<InputLayout>> readLayouts(const opweld_module *module,
                                             const opweld_layout *inputs, size_t count) {
  if (!module || (!inputs && count != 0))
    return isNull(module ? "inputs" : "module");
  std::vector<InputLayout> layouts;
  layouts.reserve(count);
  for (const opweld_layout &input : std::span(inputs, count)) {
    if (!isReadable(input)) {
      std::string place = " of input " + std::to_string(layouts.size());
      Status status = checkEnum(input.dtype, OPWELD_COMPLEX128, "the type" + place);
      return status ? isNull("the shape" + place) : status.error();
    }
    layouts.push_back(viewOf(input));
  }
  return layouts;
}

Status checkSymbols(const opweld_module *module, const int64_t *symbols, size_t count) {
  if (!module || (!symbols && count != 0))
    return isNull(module ? "symbols" : "module");
  if (size_t expected = opweld_module_symbol_count(module); count != expected)
    return wrongCount("run-time sizes", count, expected);
  return Success{};
}

TensorInfos withLayouts(TensorInfos infos, std::span<const BoundTensor> tensors) {
  for (size_t i = 0; i < infos.size(); ++i)
    setLayout(infos[i], tensors[i]);
  return infos;
}

Result<opweld_binding> handleFor(const opweld_module &module,
                                 const Result<std::shared_ptr<const Binding>> &bound) {
  if (!bound)
    return bound.error();
  return opweld_binding{module.shared, *bound, withLayouts(module.shared->inputs, (*bound)->inputs),
                        withLayouts(module.shared->outputs, (*bound)->outputs)};
}

} // namespace

opweld_status opweld_bind(const opweld_module *module, const opweld_layout *inputs, size_t count,
                          opweld_binding **binding) {
  return produce(binding, [&]() -> Result<opweld_binding> {
    Result<std::vector<InputLayout>> layouts = readLayouts(module, inputs, count);
    if (!layouts)
      return layouts.error();
    return handleFor(*module, module->shared->module.bind(*layouts));
  });
}

opweld_status opweld_bind_symbols(const opweld_module *module, const int64_t *symbols, size_t count,
                                  opweld_binding **binding) {
  return produce(binding, [&]() -> Result<opweld_binding> {
    if (Status status = checkSymbols(module, symbols, count); !status)
      return status.error();
    return handleFor(*module, module->shared->module.bindSymbols({symbols, count}));
  });
}

int opweld_binding_fits(const opweld_binding *binding, const opweld_layout *inputs, size_t count) {
  if (!binding || count != binding->inputs.size() || (!inputs && count != 0))
    return 0;
  const Signature &signature = binding->shared->module.signature();
  for (size_t i = 0; i < count; ++i)
    if (!isReadable(inputs[i]) ||
        !fits(signature.inputs[i], binding->bound->inputs[i], viewOf(inputs[i])))
      return 0;
  return 1;
}

void opweld_binding_free(opweld_binding *binding) { delete binding; }

opweld_status opweld_infer_symbols(const opweld_module *module, const opweld_layout *inputs,
                                   size_t count, const char *const *labels, int64_t *symbols) {
  return guard([&]() -> Status {
    Result<std::vector<InputLayout>> layouts = readLayouts(module, inputs, count);
    if (!layouts)
      return layouts.error();
    if (!symbols && opweld_module_symbol_count(module) != 0)
      return isNull("symbols");
    for (size_t i = 0; labels && i < count; ++i)
      (*layouts)[i].label = labels[i] ? labels[i] : "";
    Result<std::vector<int64_t>> values =
        inferPackedSymbols(module->shared->module.signature(), std::move(*layouts));
    if (!values)
      return values.error();
    std::ranges::copy(*values, symbols);
    return Success{};
  });
}

opweld_status opweld_pack_strides(const opweld_module *module, int64_t *symbols, size_t count) {
  return guard([&] {
    Status status = checkSymbols(module, symbols, count);
    if (status)
      choosePackedStrides(module->shared->module.signature(), {symbols, count});
    return status;
  });
}

const int64_t *opweld_binding_symbols(const opweld_binding *binding, size_t *count) {
  if (count)
    *count = binding ? binding->bound->symbols.size() : 0;
  return binding ? binding->bound->symbols.data() : nullptr;
}

const opweld_tensor_info *opweld_binding_input(const opweld_binding *binding, size_t index) {
  return binding ? entryOf(binding->inputs, index) : nullptr;
}

const opweld_tensor_info *opweld_binding_output(const opweld_binding *binding, size_t index) {
  return binding ? entryOf(binding->outputs, index) : nullptr;
}

size_t opweld_binding_workspace_bytes(const opweld_binding *binding) {
  return binding ? binding->bound->workspaceBytes : 0;
}

int64_t opweld_binding_work(const opweld_binding *binding) {
  int64_t work = 0;
  if (binding)
    for (const launcher::BoundLaunch &launch : binding->bound->launches)
      work += std::min(launch.work, INT64_MAX - work);
  return work;
}

opweld_status opweld_launch(const opweld_binding *binding, void *const *inputs,
                            void *const *outputs, const opweld_launch_options *options) {
  return guard([&]() -> Status {
    if (!binding)
      return isNull("binding");
    if (!inputs && !binding->inputs.empty())
      return isNull("inputs");
    if (!outputs && !binding->outputs.empty())
      return isNull("outputs");
    Result<opweld_launch_options> given = readOptions(options);
    if (!given)
      return given.error();
    if (given->threads < 0)
      return Error{"threads is " + std::to_string(given->threads) + ", expected 0 or more"};
    std::span workspace(static_cast<std::byte *>(given->workspace),
                        std::min<size_t>(given->workspace_bytes, binding->bound->workspaceBytes));
    return binding->shared->module.launch(
        *binding->bound,
        {{inputs, binding->inputs.size()}, {outputs, binding->outputs.size()}, workspace},
        {given->threads,
         given->parallel_for,
         given->pool,
         given->stream,
         given->skip_gpu_checks != 0,
         {given->kernel_seconds, given->kernel_seconds ? given->kernel_count : 0}});
  });
}
