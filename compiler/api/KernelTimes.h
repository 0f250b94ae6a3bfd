// Times a module's kernels within whole calls, so that each finds its data where it really is.

#ifndef OPWELD_COMPILER_API_KERNELTIMES_H
#define OPWELD_COMPILER_API_KERNELTIMES_H

#include "compiler/explain/Report.h"
#include "opweld/runtime.h"
#include "runtime/Result.h"

namespace opweld::api {

struct TimedCall {
  const opweld_binding *binding;
  void *const *inputs;
  void *const *outputs;
  /// 0 is the runtime's default.
  int threads;
};

/// Repeats `call` for about `seconds`, and adds the median times to the report of its module.
Status addTimes(Report &report, const TimedCall &call, double seconds);

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_KERNELTIMES_H
