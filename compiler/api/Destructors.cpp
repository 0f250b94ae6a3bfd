// Decides when the static and thread-local objects of the library, and of its LLVM, are destroyed.

#include "compiler/api/Abandon.h"
#include "runtime/ThreadLocals.h"

#include <array>

using Destroy = void (*)(void *object);

extern "C" {
int wrappedAtExit(Destroy, void *, void *) __asm__("__wrap___cxa_atexit");
int wrappedAtThreadExit(Destroy destroy, void *object,
                        void *) __asm__("__wrap___cxa_thread_atexit");
}

namespace opweld::api {
namespace {

/// Of one thread. glibc's own list ends the process if it cannot allocate an entry.
class ThreadObjects {
public:
  /// MLIR has four. Any that found no room would only keep their memory.
  void add(Destroy destroy, void *object) {
    if (count < entries.size())
      entries[count++] = {destroy, object};
  }

  void destroyAll() {
    while (count > 0 && !hasUnfinishedWork()) {
      auto [destroy, object] = entries[--count];
      destroy(object);
    }
  }

private:
  std::array<std::pair<Destroy, void *>, 16> entries{};
  size_t count = 0;
};

constinit thread_local ThreadObjects threadObjects;

void destroyThreadObjects(void * /*value*/) { threadObjects.destroyAll(); }

const ThreadKey atThreadExit(destroyThreadObjects);

} // namespace
} // namespace opweld::api

/// Static objects are never destroyed: other threads go on compiling while `exit` runs, and so may
/// the program's own handlers.
int wrappedAtExit(Destroy, void *, void *) { return 0; }

int wrappedAtThreadExit(Destroy destroy, void *object, void *) {
  using namespace opweld::api;
  threadObjects.add(destroy, object);
  atThreadExit.set(&threadObjects);
  return 0;
}
