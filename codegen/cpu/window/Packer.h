// Computes the pixels and weights of a `window` task into scratch memory.

#ifndef OPWELD_CODEGEN_CPU_WINDOW_PACKER_H
#define OPWELD_CODEGEN_CPU_WINDOW_PACKER_H

#include "codegen/cpu/emit/Emitter.h"
#include "codegen/cpu/window/Plan.h"

namespace opweld::codegen::cpu {

/// `count` points of a loop from `begin` on, and a bound on `count`.
struct Interval {
  Int begin, count;
  int64_t maxCount = 0;
};

/// Runs `body` in the vector of results that is `iteration` of the plan's last loop.
void atLanes(Emitter &e, const WindowPlan &plan, const Int &iteration,
             llvm::function_ref<void()> body);

/// Where that vector starts if it is moved back to be whole.
Int startOfWholeVector(Emitter &e, const WindowPlan &plan, const Int &iteration);

/// The image's vector at the emitter's place, in the form in which it is reduced.
mlir::Value emitPixels(Emitter &e, const WindowPlan &plan);

class WindowPacker {
public:
  WindowPacker(Emitter &e, const WindowPlan &plan, mlir::Type element);

  /// For the task that has these iterations of the plan's loops.
  void pack(llvm::ArrayRef<Interval> iterations);

  Pointer image, weights;

private:
  Interval intervalOf(const PackedAxis &packed) const;
  void packImage();
  llvm::SmallVector<gk::NodeId> guardsAlong(gk::Axis axis) const;
  void splitByGuards(gk::Axis axis, const Int &first, const Int &last,
                     llvm::function_ref<void()> body);
  void packLines(llvm::ArrayRef<PackedAxis> axes, llvm::ArrayRef<Interval> intervals,
                 const Pointer &to, llvm::function_ref<void(Pointer)> packLine);
  void packVector(const Pointer &to);
  void prefetchNextTask();
  void packWeights(size_t number, const Pointer &to);
  void packLaneWeights(const Int &iteration, const Pointer &to);

  Emitter &e;
  const WindowPlan &plan;
  gk::Stage packedStage{.body = plan.packedBody};
  /// Emits the image along its packed axes.
  Emitter packer{e.function, packedStage, e.options};
  /// Weights on their way to being transposed.
  Pointer square;
  llvm::ArrayRef<Interval> box;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_WINDOW_PACKER_H
