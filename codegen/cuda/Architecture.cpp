#include "codegen/cuda/Architecture.h"

namespace opweld::codegen::cuda {

Result<Architecture> Architecture::named(std::string_view name) {
  constexpr Architecture kAll[] = {{75, 63},  {80, 70},  {86, 71},  {87, 74},  {89, 78}, {90, 78},
                                   {100, 86}, {103, 88}, {110, 90}, {120, 87}, {121, 88}};
  std::string names;
  for (const Architecture &architecture : kAll) {
    if (name == architecture.name())
      return architecture;
    names += (names.empty() ? "" : ", ") + architecture.name();
  }
  return Error{"unknown architecture '" + std::string(name) + "'; the cuda targets have " + names};
}

} // namespace opweld::codegen::cuda
