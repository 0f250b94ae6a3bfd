#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"

#include <fmt/format.h>

namespace opweld::cli {

Status opsCommand(const Options &options) {
  if (options.names)
    return printText(fmt::format("{}", fmt::join(expandableOps(), " ")));
  if (options.markdown)
    return printText(opReference());
  if (options.operands.empty())
    return printText(listOps());
  Result<std::string> text = describeOp(options.operands.front());
  if (!text)
    return errorIn("opweld ops", text.error());
  return printText(*text);
}

} // namespace opweld::cli
