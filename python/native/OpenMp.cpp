#include "python/native/OpenMp.h"

#include <dlfcn.h>

namespace opweld::python {
namespace {

/// GCC's entry points, which the runtimes of LLVM and Intel have too.
struct EntryPoints {
  void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
  int (*threadNumber)();
  int (*teamSize)();
};

constinit EntryPoints openMp = {};

template <typename Function>
bool find(void *library, const char *name, Function &function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

bool findIn(void *library) {
  EntryPoints found = {};
  if (!find(library, "GOMP_parallel", found.parallel) ||
      !find(library, "omp_get_thread_num", found.threadNumber) ||
      !find(library, "omp_get_num_threads", found.teamSize))
    return false;
  openMp = found;
  return true;
}

struct Loop {
  int count;
  opweld_task task;
  void *context;
};

void runShare(void *data) {
  const Loop &loop = *static_cast<Loop *>(data);
  for (int i = openMp.threadNumber(), step = openMp.teamSize(); i < loop.count; i += step)
    loop.task(loop.context, i);
}

/// The team keeps its full size for few tasks, since libgomp ends the threads that one leaves out.
void parallelFor(void *threads, int count, opweld_task task, void *context) {
  Loop loop{count, task, context};
  openMp.parallel(runShare, &loop, *static_cast<int *>(threads), 0);
}

} // namespace

bool findOpenMp() {
  if (openMp.parallel || findIn(RTLD_DEFAULT))
    return true;
  void *library = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return library && findIn(library);
}

void runOnOpenMp(opweld_launch_options &options) {
  if (!findOpenMp())
    return;
  options.parallel_for = parallelFor;
  options.pool = &options.threads;
}

} // namespace opweld::python
