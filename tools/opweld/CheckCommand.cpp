#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"

#include <fmt/format.h>

namespace opweld::cli {
namespace {

Status checkFile(const std::string &path, const CompileOptions &options) {
  Result<GraphFile> file = readGraphFile(path);
  if (!file)
    return file.error();
  Result<ModuleImage> image = compile(file->source, options);
  if (!image)
    return image.error();
  return printText(file->source.name + ": supported");
}

} // namespace

Status checkCommand(const Options &options) {
  if (options.operands.size() == 1)
    return checkFile(options.operands.front(), options.compile);
  int refused = 0;
  for (const std::string &path : options.operands)
    if (Status status = checkFile(path, options.compile); !status) {
      printError(status.error());
      ++refused;
    }
  if (refused != 0)
    return Error{fmt::format("not supported: {} of {} files", refused, options.operands.size())};
  return Success{};
}

} // namespace opweld::cli
