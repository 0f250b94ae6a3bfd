// The function that MindSpore calls a CPU kernel by. _kernels.py compiles it for each graph, with:
//   KERNEL     the function's name
//   ARGUMENTS  the slots that graph_run takes, each followed by a comma
//   COPIES     a call of copy for each output that is the new value of an updated input

#include "graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

void KERNEL(void **slots) {
  graph_options options = {.parallel_for = parallelFor, .pool = slots[0]};
  const char *error = graph_run(ARGUMENTS(&options));
  // MindSpore takes no status from a kernel, and would go on with outputs that were never written.
  if (error) {
    fprintf(stderr, "opweld: %s: %s\n", __func__, error);
    abort();
  }
  COPIES
}
