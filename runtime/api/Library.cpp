// The C functions that take no handle: errors, versions, types and threads.

#include "runtime/FileLimit.h"
#include "runtime/ModuleFormat.h"
#include "runtime/PerThread.h"
#include "runtime/api/Boundary.h"
#include "runtime/cpu/CpuCount.h"
#include "runtime/cpu/ThreadPool.h"

using namespace opweld;

static_assert(OPWELD_MAX_FILE_BYTES == kMaxFileBytes);
static_assert(OPWELD_MAX_THREADS == launcher::kMaxThreads);
static_assert(OPWELD_WORKSPACE_ALIGNMENT == kBufferAlignment);

namespace {

struct LastError {
  std::string text;
};

/// The last error's text, unless there was no memory for it.
constinit thread_local const char *shownError = "";

bool isType(opweld_dtype dtype) { return static_cast<unsigned>(dtype) <= OPWELD_COMPLEX128; }

} // namespace

const char *opweld_last_error(void) { return claimThreadLocals() ? shownError : "out of memory"; }

void opweld_set_last_error(const char *message) {
  if (!claimThreadLocals())
    return;
  try {
    std::string &text = PerThread<LastError>::get().text;
    text = message ? message : "";
    shownError = text.c_str();
  } catch (const std::bad_alloc &) {
    shownError = "out of memory";
  }
}

const char *opweld_version(void) { return OPWELD_VERSION; }

uint32_t opweld_format_version(void) { return kModuleFormatVersion; }

const char *opweld_dtype_name(opweld_dtype dtype) {
  return isType(dtype) ? nameOf(static_cast<DataType>(dtype)).begin() : nullptr;
}

size_t opweld_dtype_size(opweld_dtype dtype) {
  return isType(dtype) ? byteSize(static_cast<DataType>(dtype)) : 0;
}

int opweld_default_threads(void) {
  try {
    return availableCpus();
  } catch (const std::bad_alloc &) {
    return 1;
  }
}

void opweld_run_tasks(void * /*pool*/, int count, opweld_task task, void *context) {
  if (task && count > 0)
    runOnThreadPool(nullptr, count, task, context);
}
