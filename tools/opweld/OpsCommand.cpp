#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"

namespace opweld::cli {

Status opsCommand(const Options &options) {
  opweld_op_list list = options.markdown ? OPWELD_OPS_REFERENCE
                        : options.json   ? OPWELD_OPS_JSON
                        : options.names  ? OPWELD_OPS_EXPANDABLE
                                         : OPWELD_OPS_TABLE;
  Result<std::string> text = options.operands.empty()
                                 ? listOps(list, options.compile)
                                 : describeOp(options.operands.front(), options.compile);
  return text ? printText(*text) : errorIn("opweld ops", text.error());
}

} // namespace opweld::cli
