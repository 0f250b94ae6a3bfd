// The C functions that load, save and describe a module.

#include "runtime/ModuleFormat.h"
#include "runtime/api/Boundary.h"
#include "runtime/api/Handles.h"
#include "runtime/api/ModuleFile.h"

using namespace opweld;
using namespace opweld::api;

namespace {

Result<opweld_module> openWith(Result<Module> (*open)(ModuleImage), const void *data, size_t size) {
  Result<std::string_view> bytes = bytesOf(data, size, "bytes");
  Result<ModuleImage> image = bytes ? parseModule(*bytes) : bytes.error();
  Result<Module> module = image ? open(std::move(*image)) : image.error();
  if (!module)
    return module.error();
  return opweld_module{std::make_shared<const SharedModule>(std::move(*module), *bytes)};
}

template <typename T>
Result<T> naming(const char *path, Result<T> result) {
  if (result)
    return result;
  return Error{std::string(path) + ": " + result.error().message, result.error().kind};
}

} // namespace

int opweld_is_module(const void *bytes, size_t size) {
  return bytes && looksLikeModule({static_cast<const char *>(bytes), size});
}

opweld_status opweld_module_load(const void *bytes, size_t size, opweld_module **module) {
  return produce(module, [&] { return openWith(Module::load, bytes, size); });
}

opweld_status opweld_module_inspect(const void *bytes, size_t size, opweld_module **module) {
  return produce(module, [&] { return openWith(Module::inspect, bytes, size); });
}

opweld_status opweld_module_load_file(const char *path, opweld_module **module) {
  return produce(module, [&]() -> Result<opweld_module> {
    if (!path)
      return isNull("path");
    Result<std::string> bytes = readModuleFile(path);
    return naming(path,
                  bytes ? openWith(Module::load, bytes->data(), bytes->size()) : bytes.error());
  });
}

opweld_status opweld_module_save(const opweld_module *module, const char *path) {
  return guard([&]() -> Status {
    if (!module || !path)
      return isNull(module ? "path" : "module");
    return naming(path, writeModuleFile(path, module->shared->bytes));
  });
}

void opweld_module_free(opweld_module *module) { delete module; }

const void *opweld_module_bytes(const opweld_module *module, size_t *size) {
  if (size)
    *size = module ? module->shared->bytes.size() : 0;
  return module ? module->shared->bytes.data() : nullptr;
}

const char *opweld_module_name(const opweld_module *module) {
  return module ? module->shared->module.signature().name.c_str() : "";
}

opweld_target opweld_module_target(const opweld_module *module) {
  return module ? static_cast<opweld_target>(module->shared->module.program().target) : OPWELD_CPU;
}

const char *opweld_module_arch(const opweld_module *module) {
  return module ? module->shared->module.program().arch.c_str() : "";
}

size_t opweld_module_input_count(const opweld_module *module) {
  return module ? module->shared->inputs.size() : 0;
}

size_t opweld_module_output_count(const opweld_module *module) {
  return module ? module->shared->outputs.size() : 0;
}

size_t opweld_module_symbol_count(const opweld_module *module) {
  return module ? module->shared->module.signature().symbolCount : 0;
}

const opweld_tensor_info *opweld_module_input(const opweld_module *module, size_t index) {
  return module ? entryOf(module->shared->inputs, index) : nullptr;
}

const opweld_tensor_info *opweld_module_output(const opweld_module *module, size_t index) {
  return module ? entryOf(module->shared->outputs, index) : nullptr;
}
