#include "passes/fuse/Plan.h"

#include "ir/Images.h"
#include "ir/InPlaceReads.h"
#include "ir/Updates.h"
#include "ir/kernel/Traffic.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {

/// These bound the time to compile a kernel and to plan a merge.
constexpr size_t kMaxComputations = 256;
constexpr size_t kMaxBuffers = 160;
constexpr size_t kMaxStages = 6;

/// A kernel that needs two versions of one tensor keeps them from sharing their memory.
static llvm::Error checkVersions(ArrayRef<Value> tensors) {
  llvm::SmallDenseSet<Value, 16> firsts;
  for (Value tensor : tensors)
    if (!firsts.insert(firstVersion(tensor)).second)
      return llvm::createStringError("they read a tensor before and after it is updated");
  return llvm::Error::success();
}

/// Such a product would transpose each pixel for each tap, under masks, which no cost foresees.
static bool turnsPaddedImage(ArrayRef<Operation *> computations) {
  return llvm::any_of(computations, llvm::IsaPred<DotOp>) &&
         llvm::any_of(computations, [&](Operation *op) {
           Operation *source = stripViews(op->getOperand(0)).getDefiningOp();
           return isa<PadOp>(op) && source && source->hasAttr(kReordersAttr) &&
                  llvm::is_contained(computations, source);
         });
}

/// Whether `x` is a reshape of a broadcast, as an image is whose pixels are repeated.
static bool isUpsampled(Value x) {
  bool isReshaped = false;
  for (Operation *view = x.getDefiningOp(); view && isView(view);
       view = view->getOperand(0).getDefiningOp()) {
    if (isReshaped && isa<BroadcastOp>(view))
      return elementCount(view->getOperand(0)) != 1;
    isReshaped |= isa<ReshapeOp>(view);
  }
  return false;
}

/// Such a product would divide its positions for each tap, which no cost foresees either.
static bool padsUpsampledImage(ArrayRef<Operation *> computations) {
  return llvm::any_of(computations, llvm::IsaPred<DotOp>) &&
         llvm::any_of(computations, llvm::IsaPred<PadOp>) &&
         llvm::any_of(computations, [](Operation *op) {
           return isa<PadOp, ConcatOp>(op) && llvm::any_of(op->getOperands(), isUpsampled);
         });
}

llvm::Expected<Plan> plan(const Target &target, ArrayRef<Operation *> computations,
                          ArrayRef<Value> stored) {
  if (computations.size() > kMaxComputations)
    return llvm::createStringError("the kernel would have more than %zu ops", kMaxComputations);
  if (turnsPaddedImage(computations))
    return llvm::createStringError("a padded image is read from a copy with the channels last");
  if (padsUpsampledImage(computations))
    return llvm::createStringError("a window slides faster over a copy of an upsampled image");
  llvm::Expected<Body> body = buildBody(computations, stored);
  if (!body)
    return body.takeError();
  if (body->inputs.size() + stored.size() > kMaxBuffers)
    return llvm::createStringError("the kernel would have more than %zu buffers", kMaxBuffers);
  if (llvm::Error error = target.checkLimits(*body))
    return error;

  SmallVector<Value> inputs = body->inputs;
  if (Value updated = earlierVersion(stored.front());
      updated && (!llvm::is_contained(inputs, updated) || readsWhatItReplaces(computations)))
    inputs.push_back(updated);
  if (computations.size() > 1)
    if (llvm::Error error = checkVersions(inputs))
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
      best = Plan{scheduler, nanoseconds, inputs, product(body->extents).estimate()};
  }
  if (!best)
    return llvm::createStringError(firstRefusal);
  Traffic traffic(*body);
  best->growth = static_cast<double>(traffic.written.estimate()) /
                 static_cast<double>(std::max<int64_t>(1, traffic.read.estimate()));
  return std::move(*best);
}

llvm::Expected<Plan> planStages(const Target &target, MutableArrayRef<StageContents> contents,
                                ArrayRef<Value> stored) {
  if (contents.size() > kMaxStages)
    return llvm::createStringError("there would be more than %zu", kMaxStages);
  SmallVector<Stage, 4> stages;
  int64_t points = 0;
  for (StageContents &one : contents) {
    llvm::Expected<Body> body = buildBody(one.computations, one.stored);
    if (!body)
      return body.takeError();
    one.scheduler = target.stageScheduler(body->kind());
    if (!one.scheduler)
      return llvm::createStringError("one of them does not work row by row");
    llvm::Expected<Schedule> schedule = one.scheduler->schedule(*body);
    if (!schedule)
      return schedule.takeError();
    points = std::max(points, product(body->extents).estimate());
    stages.push_back(
        {one.scheduler, std::move(*body), std::move(*schedule), llvm::to_vector<1>(one.stored)});
  }
  SmallVector<Value> inputs = inputsOf(stages);
  if (inputs.size() + stored.size() > kMaxBuffers)
    return llvm::createStringError("the kernel would have more than %zu buffers", kMaxBuffers);
  if (llvm::Error error = checkVersions(inputs))
    return error;
  llvm::Expected<SharedRows> rows = findSharedRows(stages);
  if (!rows)
    return rows.takeError();
  llvm::Expected<double> nanoseconds = target.nanoseconds(stages, *rows, stored);
  if (!nanoseconds)
    return nanoseconds.takeError();
  return Plan{nullptr, *nanoseconds, std::move(inputs), points};
}

} // namespace opweld
