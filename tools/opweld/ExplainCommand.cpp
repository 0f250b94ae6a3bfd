#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"

namespace opweld::cli {

Status explainCommand(const Options &options) {
  Result<GraphFile> file = readGraphFile(options.operands.front());
  if (!file)
    return file.error();
  Result<Report> report = explainAt(file->source, compileOptionsFor(*file, options), options.sizes);
  if (!report)
    return report.error();
  return printText(options.json ? toJson(*report) : toText(*report));
}

} // namespace opweld::cli
