// The commands. Each has a file of its own and a row in the table in Main.cpp.

#ifndef OPWELD_TOOLS_OPWELD_COMMANDS_H
#define OPWELD_TOOLS_OPWELD_COMMANDS_H

#include "tools/opweld/Options.h"

namespace opweld::cli {

Status compileCommand(const Options &options);
Status runCommand(const Options &options);
Status benchCommand(const Options &options);
Status checkCommand(const Options &options);
Status explainCommand(const Options &options);
Status expandCommand(const Options &options);
Status opsCommand(const Options &options);
Status splitCommand(const Options &options);

} // namespace opweld::cli

#endif // OPWELD_TOOLS_OPWELD_COMMANDS_H
