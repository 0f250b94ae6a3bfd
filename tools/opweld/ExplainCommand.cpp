#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"

#include <deque>

namespace opweld::cli {

Status explainCommand(const Options &options) {
  Result<GraphFile> file = readGraphFile(options.operands.front());
  if (!file)
    return file.error();
  auto report = [&](opweld_report_format format) {
    return explain(file->source, format, compileOptionsFor(*file, options), options.sizes);
  };
  std::deque<std::string> pictures;
  std::vector<OutputFile> files;
  for (const auto &[path, format] :
       {std::pair(options.dot, OPWELD_REPORT_DOT), std::pair(options.svg, OPWELD_REPORT_SVG)}) {
    if (!path)
      continue;
    Status status = checkIsNotInput(*path, options);
    Result<std::string> picture = status ? report(format) : status.error();
    if (!picture)
      return picture.error();
    files.push_back({*path, {pictures.emplace_back(std::move(*picture))}});
  }
  if (Status status = writeFiles(files); !status || options.dot == "-" || options.svg == "-")
    return status;
  Result<std::string> text = report(options.json ? OPWELD_REPORT_JSON : OPWELD_REPORT_TEXT);
  return text ? printText(*text) : text.error();
}

} // namespace opweld::cli
