#include "compiler/api/Isolation.h"

#include "compiler/api/Abandon.h"
#include "compiler/api/FatalErrors.h"
#include "compiler/api/SharedState.h"
#include "compiler/api/Stack.h"
#include "compiler/driver/SideThread.h"
#include "runtime/cpu/FloatMode.h"

namespace opweld::api {

Status runIsolated(size_t textBytes, Interruption::Callback callback,
                   const std::function<void()> &work) {
  throwOnFatalErrors();
  SideThread::setGuard([](const std::function<void()> &part) {
    Interruption never({});
    return runUnlessAbandoned(never, part);
  });
  Interruption interruption(callback);
  bool hasEnded = false;
  runWithEnoughStack(textBytes, interruption, [&] {
    DefaultFloatEnvironment environment;
    hasEnded = runUnlessAbandoned(interruption, work);
  });
  if (interruption.isRequested())
    return Error{"interrupted", Error::Kind::Interrupted};
  if (hasEnded)
    return Success{};
  return Error{isSharedStateBroken()
                   ? "out of memory while this or an earlier compilation set LLVM "
                     "up, so this process can compile no more"
                   : "out of memory",
               Error::Kind::OutOfMemory};
}

} // namespace opweld::api
