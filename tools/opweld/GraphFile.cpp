#include "tools/opweld/GraphFile.h"

#include "tools/opweld/Files.h"
#include "tools/opweld/FrontDoors.h"
#include "tools/opweld/Npy.h"

#include <filesystem>
#include <fstream>

namespace opweld::cli {
namespace {

/// Enough to know a module, an array or a model by. Null for a file that cannot be read twice.
std::optional<std::string> startOf(const std::string &path) {
  if (std::error_code error; path == "-" || !std::filesystem::is_regular_file(path, error))
    return std::nullopt;
  std::string start(8, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start;
}

bool isModule(std::string_view bytes) { return opweld_is_module(bytes.data(), bytes.size()) != 0; }

Result<GraphFile> inspectModule(const std::string &path) {
  Result<Module> module = Module::inspectFile(path);
  if (!module)
    return module.error();
  auto kept = std::make_shared<const Module>(std::move(*module));
  return GraphFile{{path, "", kept->bytes()}, kept->target(), kept};
}

Result<GraphFile> inspectModule(const std::string &name, std::string bytes) {
  Result<Module> module = Module::inspect(bytes);
  if (!module)
    return errorIn(name, module.error());
  return GraphFile{{name, std::move(bytes)}, module->target()};
}

Result<GraphFile> readTranslated(Format format, const std::string &path,
                                 std::optional<std::string_view> bytes = std::nullopt) {
  Result<Translation> made = translate(format, path, bytes);
  if (!made)
    return made.error();
  return GraphFile{{displayName(path), "", made->bytes}, std::nullopt, made->mapping};
}

} // namespace

Result<GraphFile> readGraphFile(const std::string &path) {
  // Weights make a module or a model longer than any other file may be, so those are not read here,
  // unless they come from a pipe.
  std::optional<std::string> peeked = startOf(path);
  Result<std::string> bytes = peeked ? *peeked : readFile(path);
  if (!bytes)
    return bytes.error();
  std::string name = displayName(path);
  if (isModule(*bytes))
    return peeked ? inspectModule(path) : inspectModule(name, std::move(*bytes));
  if (looksLikeNpy(*bytes))
    return errorIn(name, {"found a .npy array, expected a graph; the graph comes first"});
  auto translated = [&](Format format) {
    return peeked ? readTranslated(format, path) : readTranslated(format, path, *bytes);
  };
  if (isOnnx(path, *bytes))
    return translated(Format::Onnx);
  if (peeked)
    bytes = readFile(path);
  if (!bytes)
    return bytes.error();
  return isStableHlo(*bytes) ? translated(Format::StableHlo) : GraphFile{{name, std::move(*bytes)}};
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
  if (file.mapping)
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
