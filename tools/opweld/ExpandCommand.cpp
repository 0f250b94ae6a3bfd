#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"

namespace opweld::cli {

Status expandCommand(const Options &options) {
  Result<GraphFile> file = readGraphFile(options.operands.front());
  if (!file)
    return file.error();
  Result<std::string> answer = expand(file->source, options.compile);
  if (!answer)
    return answer.error();
  return printText(*answer);
}

} // namespace opweld::cli
