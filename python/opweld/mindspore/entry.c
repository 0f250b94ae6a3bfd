// The function that MindSpore calls a CPU kernel by. _kernels.py compiles it for each graph, with:
//   KERNEL     the function's name
//   COMPILER   a string that names the build of opweld
//   ARGUMENTS  the slots that graph_run takes, each followed by a comma
//   COPIES     a call of copy for each output that is the new value of an updated input

#define _GNU_SOURCE

#include "graph.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

/// `std::__throw_runtime_error` of libstdc++, which MindSpore uses. This spares a C++ compiler.
void throwRuntimeError(const char *message) __asm__("_ZSt21__throw_runtime_errorPKc");

/// The start of what MindSpore passes in the first slot.
typedef struct {
  /// Calls `share` once on each of MindSpore's threads.
  int (*launch)(int (*share)(int thread, int threads, void *data), void *data, int hint);
} Callbacks;

typedef struct {
  int count;
  void (*task)(void *context, int index);
  void *context;
} Tasks;

static int runShare(int thread, int threads, void *data) {
  const Tasks *tasks = data;
  for (int index = thread; index < tasks->count; index += threads)
    tasks->task(tasks->context, index);
  return 0;
}

static void parallelFor(void *pool, int count, void (*task)(void *, int), void *context) {
  Tasks tasks = {count, task, context};
  ((const Callbacks *)pool)->launch(runShare, &tasks, 0);
}

static inline void copy(void *to, const void *from, size_t bytes) {
  if (bytes && to != from)
    memcpy(to, from, bytes);
}

static const char *staleness;

/// `enable` removes the kernels of other builds, but the program may choose another folder later.
/// Without its record, MindSpore has this kernel compiled again in the next run.
__attribute__((constructor)) static void checkCompiler(void) {
  const char *wanted = getenv("OPWELD_MINDSPORE_COMPILER");
  if (!wanted || strcmp(wanted, COMPILER) == 0)
    return;
  staleness = "it was made by another build of opweld; run the program again to replace it";
  Dl_info library;
  char record[PATH_MAX];
  if (dladdr(&staleness, &library) &&
      snprintf(record, sizeof record, "%.*s.json", (int)(strlen(library.dli_fname) - strlen(".so")),
               library.dli_fname) < (int)sizeof record)
    remove(record);
}

static _Unwind_Reason_Code noteHandlers(struct _Unwind_Context *frame, void *hasHandlers) {
  *(int *)hasHandlers |= _Unwind_GetLanguageSpecificData(frame) != NULL;
  return _URC_NO_REASON;
}

/// MindSpore takes no status from a kernel, but turns an exception into one of Python's. A caller
/// in plain C, whose process an exception would end, gets the status.
static int fail(const char *kernel, const char *cause) {
  char message[512];
  snprintf(message, sizeof message, "opweld: %s: %s", kernel, cause);
  int hasHandlers = 0;
  _Unwind_Backtrace(noteHandlers, &hasHandlers);
  if (hasHandlers)
    throwRuntimeError(message);
  fprintf(stderr, "%s\n", message);
  return 1;
}

int KERNEL(void **slots) {
  graph_options options = {.parallel_for = parallelFor, .pool = slots[0]};
  const char *error = staleness ? staleness : graph_run(ARGUMENTS(&options));
  if (error)
    return fail(__func__, error);
  COPIES
  return 0;
}
