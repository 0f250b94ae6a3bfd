#include "tools/opweld/GraphFile.h"

#include "tools/opweld/Files.h"
#include "tools/opweld/Npy.h"

#include <array>
#include <filesystem>
#include <fstream>

namespace opweld::cli {
namespace {

bool isModuleFile(const std::string &path) {
  if (std::error_code error; path == "-" || !std::filesystem::is_regular_file(path, error))
    return false;
  std::array<char, 8> start{};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return opweld_is_module(start.data(), start.size()) != 0;
}

} // namespace

Result<GraphFile> readGraphFile(const std::string &path) {
  if (isModuleFile(path)) {
    Result<Module> module = Module::inspectFile(path);
    if (!module)
      return module.error();
    auto kept = std::make_shared<const Module>(std::move(*module));
    return GraphFile{{path, "", kept->bytes()}, kept->target(), kept};
  }
  Result<std::string> bytes = readFile(path);
  if (!bytes)
    return bytes.error();
  std::string name = displayName(path);
  if (looksLikeNpy(*bytes))
    return errorIn(name, {"found a .npy array, expected a graph; the graph comes first"});
  if (opweld_is_module(bytes->data(), bytes->size()) == 0)
    return GraphFile{{name, std::move(*bytes)}};
  Result<Module> module = Module::inspect(*bytes);
  if (!module)
    return errorIn(name, module.error());
  return GraphFile{{name, std::move(*bytes)}, module->target()};
}

CompileOptions compileOptionsFor(const GraphFile &file, const Options &options) {
  CompileOptions compile = options.compile;
  if (!options.namesTarget && compile.archs.empty() && file.target)
    compile.target = *file.target;
  return compile;
}

Result<Module> loadModule(const GraphFile &file, const CompileOptions &options) {
  if (file.target != options.target || !options.archs.empty() || !options.fuse ||
      !options.ops.empty())
    return compile(file.source, options);
  if (file.inspected)
    return Module::loadFile(file.source.name);
  Result<Module> loaded = Module::load(file.source.text);
  if (!loaded)
    return errorIn(file.source.name, loaded.error());
  return loaded;
}

Status checkIsNotInput(const std::string &output, const Options &options) {
  std::error_code error;
  if (std::filesystem::equivalent(options.operands.front(), output, error))
    return errorIn(output, {"the output would replace the graph itself; choose another name"});
  for (const std::string &path : options.opFiles)
    if (std::filesystem::equivalent(path, output, error))
      return errorIn(output, {"the output would replace a file of ops; choose another name"});
  return Success{};
}

} // namespace opweld::cli
