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

using Open = Result<Module> (*)(ModuleImage, const SharedBytes &, int);

/// `keep` gives the module's own copy of `bytes`, once they have turned out to be a module.
Result<opweld_module> openWith(Open open, const Result<std::string_view> &bytes,
                               const opweld_load_options *options, auto keep) {
  Result<opweld_load_options> given = readOptions(options);
  if (!given)
    return given.error();
  Result<ModuleImage> image = bytes ? parseModule(*bytes) : bytes.error();
  if (image && given->arch)
    image = onlyFor(std::move(*image), given->arch);
  Result<SharedBytes> kept = image ? keep() : image.error();
  if (!kept)
    return kept.error();
  SharedBytes weights = kept->last(image->weights.bytes);
  int threads = static_cast<int>(std::min<size_t>(given->threads, OPWELD_MAX_THREADS));
  Result<Module> module = open(std::move(*image), weights, threads);
  if (!module)
    return module.error();
  kept->release();
  return opweld_module{std::make_shared<const SharedModule>(std::move(*module), *kept)};
}

Result<opweld_module> openCopy(Open open, const void *data, size_t size,
                               const opweld_load_options *options) {
  Result<std::string_view> bytes = bytesOf(data, size, "bytes");
  return openWith(open, bytes, options, [&] { return copyModule(*bytes); });
}

Result<opweld_module> openShared(Open open, const Result<SharedBytes> &bytes,
                                 const opweld_load_options *options) {
  if (!bytes)
    return bytes.error();
  return openWith(open, bytes->view(), options, [&] { return bytes; });
}

template <typename T>
Result<T> naming(const char *path, Result<T> result) {
  if (result)
    return result;
  return Error{std::string(path) + ": " + result.error().message, result.error().kind};
}

Result<opweld_module> openFile(Open open, const char *path, const opweld_load_options *options) {
  if (!path)
    return isNull("path");
  return naming(path, openShared(open, readModuleFile(path), options));
}

} // namespace

int opweld_is_module(const void *bytes, size_t size) {
  return bytes && looksLikeModule({static_cast<const char *>(bytes), size});
}

opweld_status opweld_module_load(const void *bytes, size_t size, const opweld_load_options *options,
                                 opweld_module **module) {
  return produce(module, [&] { return openCopy(Module::load, bytes, size, options); });
}

opweld_status opweld_module_inspect(const void *bytes, size_t size,
                                    const opweld_load_options *options, opweld_module **module) {
  return produce(module, [&] { return openCopy(Module::inspect, bytes, size, options); });
}

opweld_status opweld_module_load_file(const char *path, const opweld_load_options *options,
                                      opweld_module **module) {
  return produce(module, [&] { return openFile(Module::load, path, options); });
}

opweld_status opweld_module_inspect_file(const char *path, const opweld_load_options *options,
                                         opweld_module **module) {
  return produce(module, [&] { return openFile(Module::inspect, path, options); });
}

opweld_status opweld_module_load_descriptor(const void *head, size_t size, int descriptor,
                                            size_t length, const opweld_load_options *options,
                                            opweld_module **module) {
  return produce(module, [&] {
    std::string_view start(static_cast<const char *>(head), head ? size : 0);
    return openShared(Module::load, SharedBytes::map(descriptor, length, start), options);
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
    *size = module ? module->shared->bytes.view().size() : 0;
  return module ? module->shared->bytes.view().data() : nullptr;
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

size_t opweld_module_weight_bytes(const opweld_module *module) {
  return module ? module->shared->module.image().weights.bytes : 0;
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
