#include "compiler/api/FatalErrors.h"

#include "llvm/Support/ErrorHandling.h"

#include <mutex>
#include <stdexcept>
#include <string>

namespace opweld::api {

void throwOnFatalErrors() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
      throw std::runtime_error(std::string("internal error: ") + reason);
    });
  });
}

} // namespace opweld::api
