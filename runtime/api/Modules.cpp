// The C functions that load, save and describe a module.

#include "runtime/ModuleFormat.h"
#include "runtime/api/Boundary.h"
#include "runtime/api/Handles.h"
#include "runtime/api/ModuleFile.h"

using namespace opweld;
using namespace opweld::api;

namespace {

Result<ModuleImage> onlyFor(ModuleImage image, const std::string &arch) {
  std::string present;
  for (const Program &program : image.programs)
    present += (present.empty() ? "" : ", ") + program.arch;
  std::erase_if(image.programs, [&](const Program &program) { return program.arch != arch; });
  if (image.programs.empty())
    return Error{"the module has no code for " + arch + ", only for " + present};
  return image;
}

Result<opweld_module> openWith(Result<Module> (*open)(ModuleImage), const void *data, size_t size,
                               const opweld_load_options *options) {
  Result<opweld_load_options> given = readOptions(options);
  Result<std::string_view> bytes = given ? bytesOf(data, size, "bytes") : given.error();
  Result<ModuleImage> image = bytes ? parseModule(*bytes) : bytes.error();
  if (image && given->arch)
    image = onlyFor(std::move(*image), given->arch);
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

opweld_status opweld_module_load(const void *bytes, size_t size, const opweld_load_options *options,
                                 opweld_module **module) {
  return produce(module, [&] { return openWith(Module::load, bytes, size, options); });
}

opweld_status opweld_module_inspect(const void *bytes, size_t size,
                                    const opweld_load_options *options, opweld_module **module) {
  return produce(module, [&] { return openWith(Module::inspect, bytes, size, options); });
}

opweld_status opweld_module_load_file(const char *path, const opweld_load_options *options,
                                      opweld_module **module) {
  return produce(module, [&]() -> Result<opweld_module> {
    if (!path)
      return isNull("path");
    Result<std::string> bytes = readModuleFile(path);
    return naming(path, bytes ? openWith(Module::load, bytes->data(), bytes->size(), options)
                              : bytes.error());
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

const void *opweld_module_source(const opweld_module *module, size_t *size) {
  std::string_view text;
  if (module)
    text = module->shared->module.image().source;
  if (size)
    *size = text.size();
  return text.data();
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
