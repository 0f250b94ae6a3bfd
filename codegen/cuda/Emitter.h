// Emits the nodes of a kernel body at the points of its space that a thread visits.

#ifndef OPWELD_CODEGEN_CUDA_EMITTER_H
#define OPWELD_CODEGEN_CUDA_EMITTER_H

#include "codegen/cuda/Partials.h"
#include "codegen/cuda/Thread.h"
#include "codegen/cuda/Tuning.h"
#include "ir/kernel/Access.h"
#include "ir/kernel/Kernel.h"

namespace opweld::codegen::cuda {

/// For each input, each store and then the partial results: its word among the step's buffers. An
/// update in place has the word of the input that it overwrites.
using BufferSlots = llvm::SmallVector<unsigned>;

/// Values for some of the axes, and what has been emitted for them. An inner loop works on a copy.
///
/// A thread that falls past the end of a loop repeats the last iteration, and a lane the last
/// element. So every load is in bounds and every thread reaches every barrier; only stores and
/// reductions have to ask whether the point is real.
struct Point {
  struct Loop {
    gk::AxisList axes;
    Int counter;
  };
  llvm::SmallVector<Loop, 3> loops;
  /// The loop that the lanes lie along, with the counter of lane 0. No axes if there is one lane.
  Loop vector;
  int64_t lanes = 1;
  gk::AxisSet bound = 0;
  /// Whether the last loop that was entered is short of its end, and whether all are.
  Condition isInside, isReal;
  /// By node, in register form: a vector if the lanes differ, else a scalar.
  std::vector<mlir::Value> values;
  /// Loads in storage form. Decoding them is a use, which would wait for memory.
  llvm::SmallDenseMap<gk::NodeId, mlir::Value> fetched;
};

/// The lanes, a power of two up to `maxLanes`, that give the narrowest operand 128-bit accesses.
int64_t lanesFor(const gk::Body &body, const gk::Schedule &schedule, const gk::AxisList &axes,
                 int64_t maxLanes);

/// Roughly the instructions that `nodes` take for one element.
int64_t costOf(const gk::Body &body, llvm::ArrayRef<gk::NodeId> nodes);

class Emitter : public Thread {
public:
  Emitter(Step &step, mlir::IntegerType indexType, const gk::Stage &stage,
          const BufferSlots &slots);

  /// The point at which no axis has a value yet.
  Point origin() const;
  /// Fixes `axes` at `counter`, with `lanes` elements from there on. `counter` is a multiple of
  /// `lanes`, and stays below `reach` in all threads.
  Point enter(Point point, const gk::AxisList &axes, const Int &counter, const gk::Size &reach,
              int64_t lanes = 1);
  /// Runs `body` in one thread for each point of `axes`, and returns the blocks that they take.
  gk::Size forEachPoint(const gk::AxisList &axes, llvm::function_ref<void(Point &)> body);
  /// The lanes that are short of the end of the last loop: one condition, or a vector of them.
  Condition lanesInside(const Point &point);

  mlir::Value value(Point &point, gk::NodeId id);
  /// `value` with one element for each lane.
  mlir::Value splat(const Point &point, mlir::Value value);
  /// Lane `number` of a vector, or a scalar itself.
  mlir::Value lane(mlir::Value value, int64_t number);
  mlir::Value fromLanes(mlir::ValueRange lanes);
  /// The nodes that `roots` need and `point` lacks, in order.
  llvm::SmallVector<gk::NodeId> missing(const Point &point, llvm::ArrayRef<gk::NodeId> roots) const;
  /// Issues together the loads that `roots` need at `points`, which are steps of one loop.
  void fetch(llvm::MutableArrayRef<Point> points, llvm::ArrayRef<gk::NodeId> roots);
  /// Emits what `roots` need and `point` determines, so that inner loops need not.
  void hoist(Point &point, llvm::ArrayRef<gk::NodeId> roots);

  /// The values of `stores` in storage form.
  Values encode(Point &point, llvm::ArrayRef<unsigned> stores);
  /// Computes all the values before it stores any, since a store may overwrite an input.
  void storeAt(Point &point, llvm::ArrayRef<unsigned> stores);
  /// For a point that several threads share, of which the one with `rank` 0 stores. All threads of
  /// the block must come here.
  void storeShared(Point &point, llvm::ArrayRef<unsigned> stores, const Int &rank);

  /// The address `bytes` into the memory that the kernel's steps share.
  mlir::Value workspace(const gk::Size &bytes) {
    return advance(buffer(slots.back()), b.getI8Type(), size(bytes));
  }
  /// The address of an element of the partial results of `reduction`.
  mlir::Value partial(gk::NodeId reduction, mlir::Type element, const Int &position);
  gk::Size extent(llvm::ArrayRef<gk::Axis> axes) const { return body.extentOf(axes); }
  int64_t lanesFor(const gk::AxisList &axes, int64_t maxLanes) const {
    return cuda::lanesFor(body, schedule, axes, maxLanes);
  }
  /// The steps to load at once, a power of two, in a loop inside `point` that computes `roots`.
  int64_t batchFor(const Point &point, llvm::ArrayRef<gk::NodeId> roots, int64_t lanes,
                   int64_t maxSteps = kMaxStepsInBatch) const;

  /// `index` at `point` for lane `number`, in elements. Its nodes must have been emitted.
  Int offset(const Point &point, const gk::Index &index, int64_t number);
  unsigned slotOfInput(unsigned input) const { return slots[input]; }
  unsigned slotOfStore(unsigned number) const { return slots[body.inputs.size() + number]; }
  bool isUpdated(unsigned input) const { return llvm::count(slots, slots[input]) > 1; }

  const gk::Body &body;
  const gk::Schedule &schedule;
  const Partials partials;

private:
  Int offsetAlong(const gk::Index &index, const gk::AxisList &axes, Int counter);
  mlir::Value emitIndexLane(const Point &point, const gk::IndexNode &op, int64_t number);
  mlir::Value emitIndex(Point &point, const gk::Node &node, const gk::IndexNode &op);
  mlir::Value emitLoad(Point &point, gk::NodeId id);
  mlir::Value emitFunction(Point &point, const gk::Node &node, gk::MapKind kind);

  const BufferSlots &slots;
};

class GpuScheduler;

/// Threads past the end count a little further than the loops go.
constexpr int64_t kMaxNarrowIndex = INT32_MAX - (1 << 20) - 1;
/// A bound on every counter and offset of a kernel, if its sizes give one.
std::optional<gk::Size> largestIndex(const GpuScheduler &scheduler, const gk::Body &body,
                                     const gk::Schedule &loops);
/// Whether every counter and offset of `stage` is known to fit 32 bits.
bool fitsNarrowIndices(const gk::Stage &stage);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_EMITTER_H
