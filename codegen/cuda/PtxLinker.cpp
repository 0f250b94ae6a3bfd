#include "codegen/cuda/PtxLinker.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace opweld::codegen::cuda {

/// Labels, registers and local arrays belong to their entry, so only these lines would clash.
static bool mayStandOnlyOnce(StringRef line) {
  constexpr StringLiteral kDirectives[] = {".version ", ".target ", ".address_size ", ".extern "};
  return any_of(kDirectives, [&](StringRef directive) { return line.starts_with(directive); });
}

void link(std::span<const std::string> modules, Program &program) {
  StringSet<> seen;
  for (StringRef module : modules)
    for (StringRef line : split(module.rtrim('\n'), '\n'))
      if (!mayStandOnlyOnce(line) || seen.insert(line).second) {
        append_range(program.code, line);
        program.code.push_back('\n');
      }
}

} // namespace opweld::codegen::cuda
