#include "tools/opweld/GraphFile.h"

#include "runtime/ModuleFormat.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/Npy.h"

#include <algorithm>
#include <fmt/format.h>

namespace opweld::cli {
namespace {

Result<Module> loadImage(ModuleImage image, const std::string &name) {
  Result<Module> loaded = Module::load(std::move(image));
  if (!loaded)
    return errorIn(name, loaded.error());
  return loaded;
}

} // namespace

Result<GraphFile> readGraphFile(const std::string &path) {
  Result<std::string> bytes = readFile(path);
  if (!bytes)
    return bytes.error();
  std::string name = displayName(path);
  if (looksLikeNpy(*bytes))
    return errorIn(name, {"found a .npy array, expected a graph; the graph comes first"});
  if (!looksLikeModule(*bytes))
    return GraphFile{{name, std::move(*bytes)}};
  Result<ModuleImage> image = parseModule(*bytes);
  if (!image)
    return errorIn(name, image.error());
  return GraphFile{{name, image->source}, std::move(*image)};
}

Result<Module> compileAndLoad(const Source &source, const CompileOptions &options) {
  Result<ModuleImage> image = compile(source, options);
  if (!image)
    return image.error();
  return loadImage(std::move(*image), source.name);
}

CompileOptions compileOptionsFor(const GraphFile &file, const Options &options) {
  CompileOptions compile = options.compile;
  if (!options.namesTarget && compile.archs.empty() && file.image && !file.image->programs.empty())
    compile.target = file.image->programs.front().target;
  return compile;
}

Result<Module> loadModule(const GraphFile &file, const CompileOptions &options) {
  auto hasTarget = [&](const Program &program) { return program.target == options.target; };
  if (file.image && options.archs.empty() && options.fuse &&
      std::ranges::all_of(file.image->programs, hasTarget))
    return loadImage(*file.image, file.source.name);
  return compileAndLoad(file.source, options);
}

Result<Report> explainAt(const Source &source, const CompileOptions &options,
                         std::span<const int64_t> sizes) {
  Result<Report> report = explain(source, options, sizes);
  if (report && sizes.size() > report->assumedSymbols.size())
    return Error{fmt::format("{}: --sizes gives {}, but the graph has {} run-time sizes",
                             source.name, sizes.size(), report->assumedSymbols.size())};
  return report;
}

} // namespace opweld::cli
