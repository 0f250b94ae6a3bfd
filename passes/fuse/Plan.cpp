#include "passes/fuse/Plan.h"

#include "ir/kernel/Traffic.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {

/// These bound the time to compile a kernel and to plan a merge.
constexpr size_t kMaxComputations = 256;
constexpr size_t kMaxBuffers = 160;

llvm::Expected<Plan> plan(const Target &target, ArrayRef<Operation *> computations,
                          ArrayRef<Value> stored) {
  if (computations.size() > kMaxComputations)
    return llvm::createStringError("the kernel would have more than %zu ops", kMaxComputations);
  llvm::Expected<Body> body = buildBody(computations, stored);
  if (!body)
    return body.takeError();
  if (body->inputs.size() + stored.size() > kMaxBuffers)
    return llvm::createStringError("the kernel would have more than %zu buffers", kMaxBuffers);
  if (llvm::Error error = target.checkLimits(*body))
    return error;

  BodyKind kind = body->kind();
  std::optional<Plan> best;
  std::string firstRefusal;
  for (const Scheduler *scheduler : target.schedulers()) {
    if (scheduler->accepts != kind)
      continue;
    llvm::Expected<Schedule> schedule = scheduler->schedule(*body);
    if (!schedule) {
      std::string refusal = llvm::toString(schedule.takeError());
      if (firstRefusal.empty())
        firstRefusal = std::move(refusal);
      continue;
    }
    double nanoseconds = scheduler->nanoseconds(*body, *schedule);
    if (!best || nanoseconds < best->nanoseconds)
      best = Plan{scheduler, nanoseconds, body->inputs, product(body->extents).estimate()};
  }
  if (!best)
    return llvm::createStringError(firstRefusal);
  Traffic traffic(*body);
  best->growth = static_cast<double>(traffic.written.estimate()) /
                 static_cast<double>(std::max<int64_t>(1, traffic.read.estimate()));
  return std::move(*best);
}

} // namespace opweld
