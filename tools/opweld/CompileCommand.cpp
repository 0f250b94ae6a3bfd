#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"

#include <array>
#include <filesystem>
#include <fstream>
#include <unistd.h>

namespace opweld::cli {
namespace {

namespace fs = std::filesystem;

/// Whether `path` starts as the headers that opweld writes do.
bool isOwnHeader(const std::string &path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line.starts_with("// The graph \"") &&
         line.find("\", compiled by opweld for ") != std::string::npos;
}

/// The user names only the object, so the header's name may be taken by accident.
Status checkCanReplaceHeader(const std::string &header, const Options &options) {
  if (Status status = checkIsNotInput(header, options); !status)
    return status;
  std::error_code error;
  if (fs::is_regular_file(header, error) && !isOwnHeader(header))
    return errorIn(header, {"opweld did not write this header, and will not replace it; move it, "
                            "or give the object another name"});
  return Success{};
}

Status writeObject(const Source &source, const std::string &output, const Options &options) {
  std::string header = fs::path(output).replace_extension(".h");
  if (Status status = checkCanReplaceHeader(header, options); !status)
    return status;
  Result<ObjectFile> made = emitObject(source, fs::path(output).stem(), options.compile);
  if (!made)
    return made.error();
  return writeFiles(
      std::array{OutputFile{output, {made->object}}, OutputFile{header, {made->header}}});
}

} // namespace

Status compileCommand(const Options &options) {
  std::string output = options.output.value_or("-");
  Result<GraphFile> file = readGraphFile(options.operands.front());
  if (!file)
    return file.error();
  bool rebuildsModule = file->target && !options.emit && !options.emitsObject;
  if (Status status = checkIsNotInput(output, options); !status && !rebuildsModule)
    return status;
  if (options.emitsObject)
    return writeObject(file->source, output, options);
  if (output == "-" && !options.emit && isatty(STDOUT_FILENO) != 0)
    return errorIn("standard output", {"a module is binary, and this is a terminal"});
  Result<std::string> bytes =
      emit(file->source, options.emit.value_or(OPWELD_STAGE_MODULE), options.compile);
  if (!bytes)
    return bytes.error();
  return writeFiles(std::array{OutputFile{output, {*bytes}}});
}

} // namespace opweld::cli
