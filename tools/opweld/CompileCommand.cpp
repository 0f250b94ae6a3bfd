#include "runtime/ModuleFormat.h"
#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"

#include <array>
#include <filesystem>
#include <unistd.h>

namespace opweld::cli {
namespace {

Result<std::string> translate(const Source &source, const Options &options) {
  if (options.emit)
    return emit(source, options.compile, *options.emit);
  Result<ModuleImage> image = compile(source, options.compile);
  if (!image)
    return image.error();
  return serializeModule(*image);
}

} // namespace

Status compileCommand(const Options &options) {
  const std::string &input = options.operands.front();
  std::string output = options.output.value_or("-");
  Result<GraphFile> file = readGraphFile(input);
  if (!file)
    return file.error();
  bool rebuildsModule = file->image && !options.emit;
  if (std::error_code error; !rebuildsModule && std::filesystem::equivalent(input, output, error))
    return errorIn(output, {"the output would replace the graph itself; choose another name"});
  if (output == "-" && !options.emit && isatty(STDOUT_FILENO) != 0)
    return errorIn("standard output", {"a module is binary, and this is a terminal"});
  Result<std::string> bytes = translate(file->source, options);
  if (!bytes)
    return bytes.error();
  return writeFiles(std::array{OutputFile{output, {*bytes}}});
}

} // namespace opweld::cli
