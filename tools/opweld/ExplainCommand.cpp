#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"

#include <array>

namespace opweld::cli {

Status explainCommand(const Options &options) {
  Result<GraphFile> file = readGraphFile(options.operands.front());
  if (!file)
    return file.error();
  auto report = [&](opweld_report_format format) {
    return explain(file->source, format, compileOptionsFor(*file, options), options.sizes);
  };
  if (options.svg) {
    if (Status status = checkIsNotInput(*options.svg, options); !status)
      return status;
    Result<std::string> svg = report(OPWELD_REPORT_SVG);
    Status status = svg ? writeFiles(std::array{OutputFile{*options.svg, {*svg}}}) : svg.error();
    if (!status || options.svg == "-")
      return status;
  }
  Result<std::string> text = report(options.json ? OPWELD_REPORT_JSON : OPWELD_REPORT_TEXT);
  return text ? printText(*text) : text.error();
}

} // namespace opweld::cli
