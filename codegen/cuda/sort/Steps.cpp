#include "codegen/cuda/sort/Steps.h"

using namespace opweld::gk;

namespace opweld::codegen::cuda {

void Steps::addBlocks(llvm::StringRef name, const Size &count,
                      std::function<void(Emitter &)> emit) {
  if (count == 0)
    return;
  blocks.push_back(count);
  all.push_back({name.str(), [count, emit = std::move(emit)](Emitter &e) {
                   emit(e);
                   return count;
                 }});
}

void Steps::addThreads(llvm::StringRef name, const Size &count,
                       std::function<void(Emitter &, Int)> emit) {
  addBlocks(name, ceilDiv(count, kBlockThreads), [count, emit = std::move(emit)](Emitter &e) {
    e.forEachThread(count, [&](const Int &thread) { emit(e, thread); });
  });
}

Size Steps::reserve(const Size &bytes) {
  return std::exchange(workspaceBytes, workspaceBytes + alignUp(bytes, kSectorBytes));
}

llvm::Expected<Schedule> SteppedScheduler::arrange(const Body &body) const {
  llvm::Expected<Schedule> loops = loopsOf(body);
  if (loops && workspaceBytes(body, *loops) != 0)
    loops->deferred = Deferred::All;
  return loops;
}

double SteppedScheduler::nanoseconds(const Body &body, const Schedule &loops) const {
  int64_t launches = llvm::count_if(stepsOf(body, loops).blocks,
                                    [](const Size &count) { return count.estimate() > 0; });
  int64_t counted = loops.hasCombiningStep() ? 2 : 1;
  return GpuScheduler::nanoseconds(body, loops) + estimate(launches - counted) * kLaunchNanoseconds;
}

Size SteppedScheduler::bytesReadAgain(const Body &body, const Schedule &loops) const {
  return stepsOf(body, loops).furtherBytes;
}

Size SteppedScheduler::emit(Emitter &e) const {
  return stepsOf(e.body, e.schedule).all.front().emit(e);
}

std::vector<LaterStep> SteppedScheduler::laterSteps(const Body &body, const Schedule &loops) const {
  std::vector<LaterStep> steps = stepsOf(body, loops).all;
  steps.erase(steps.begin());
  return steps;
}

Size SteppedScheduler::workspaceBytes(const Body &body, const Schedule &loops) const {
  return stepsOf(body, loops).workspaceBytes;
}

Occupancy SteppedScheduler::occupancy(const Body &body, const Schedule &loops,
                                      const Extents &) const {
  double most = 0;
  for (const Size &count : stepsOf(body, loops).blocks)
    most = std::max(most, estimate(count));
  return {most * kBlockThreads};
}

} // namespace opweld::codegen::cuda
