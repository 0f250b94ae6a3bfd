// Emits the nodes of a kernel body at the place that the surrounding loops have reached.

#ifndef OPWELD_CODEGEN_CPU_EMIT_EMITTER_H
#define OPWELD_CODEGEN_CPU_EMIT_EMITTER_H

#include "codegen/cpu/emit/Facts.h"
#include "codegen/cpu/emit/KernelFunction.h"
#include "ir/kernel/Access.h"
#include "ir/kernel/Kernel.h"

namespace opweld::codegen::cpu {

struct Loop {
  gk::AxisList axes;
  Int counter;
};

class Emitter {
  struct Place {
    llvm::SmallVector<Loop, 3> loops;
    /// The vectors' axes, and the counter of lane 0. No axes outside a loop over vectors.
    Loop vector;
    gk::AxisList laneAxes;
    bool isAcrossRows = false;
    bool isUnaligned = false;
    int64_t maxLanes = 0;
    Int laneCount;
    mlir::Value mask;
    gk::AxisSet bound = 0;
    std::vector<mlir::Value> values;
  };

public:
  Emitter(KernelFunction &function, const gk::Stage &stage, const CodeOptions &options);

  /// When it ends, the loops entered and the values emitted since it began are forgotten.
  class Scope {
  public:
    explicit Scope(Emitter &emitter)
        : emitter(emitter), saved(emitter.place), lanes(emitter.b.lanes) {}
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() {
      emitter.place = std::move(saved);
      emitter.b.lanes = lanes;
    }

  private:
    Emitter &emitter;
    Place saved;
    int64_t lanes;
  };

  /// Runs `body` for each task of the call, of which the kernel has `count`.
  void forTasks(const gk::Size &count, llvm::function_ref<void(Int)> body);
  /// Splits a number that counts through `axes` and, within each of their points, up to `count`.
  std::pair<Int, Int> divide(const Int &number, const gk::AxisList &axes, const gk::Size &count);
  Range taskRange() { return function.taskRange(); }
  /// Fixes `axes` at `counter`, in place of an earlier loop over them.
  void enter(const gk::AxisList &axes, const Int &counter);
  /// The loop that vectors lie along: the inner one, unless a scope has chosen another.
  const gk::AxisList &laneAxes() const { return place.laneAxes; }
  /// If that loop goes across rows, what does not vary over both the rows and the inner loop is
  /// defined by the caller.
  void setLaneAxes(const gk::AxisList &axes, bool isAcrossRows = false);
  /// Keeps that loop's vectors to a length that its ranges start on multiples of.
  void limitLanes(int64_t lanes) { place.maxLanes = std::min(place.maxLanes, lanes); }
  /// Lets vectors start anywhere in a loop, at the price of gathers across the ends of its runs.
  void allowUnalignedVectors() { place.isUnaligned = true; }
  int64_t maxLanes() const { return place.maxLanes; }
  /// Calls `visit(index, elementType)` for the loads and stores of that loop.
  void forEachLaneAccess(llvm::function_ref<void(const gk::Index &, mlir::Type)> visit) const;
  /// Puts lanes along that loop from `counter` on: all of them, or the first `count`.
  void enterVector(const Int &counter, std::optional<Int> count);
  const Int &vectorCounter() const { return place.vector.counter; }
  /// Null where all lanes count.
  mlir::Value mask() const { return place.mask; }
  /// These touch only the lanes that count.
  mlir::Value loadLanes(const Pointer &from);
  void storeLanes(const Pointer &to, mlir::Value value);

  /// In register form: a vector if the lanes differ, else a scalar.
  mlir::Value value(gk::NodeId id);
  mlir::Value vector(gk::NodeId id) { return splat(b, value(id)); }
  void define(gk::NodeId id, mlir::Value value) { place.values[id] = value; }
  /// Emits what `roots` need and the loops so far determine, so that inner loops need not.
  void hoist(llvm::ArrayRef<gk::NodeId> roots);
  /// Computes all the values before it stores any, since a store may overwrite an input.
  void store(llvm::ArrayRef<unsigned> stores);

  /// The element that lane 0 reads or writes.
  Pointer addressOfLoad(gk::NodeId id);
  /// The same at other counters of some loops.
  Pointer addressOfLoad(gk::NodeId id, llvm::ArrayRef<Loop> at);
  Pointer addressOfStore(unsigned number);
  /// Whether store `number` goes past the cache in a large enough launch.
  bool mayStream(unsigned number) const;
  gk::Access accessOf(const gk::Index &index) const { return accessAlong(index, place.laneAxes); }
  Pointer partials(gk::NodeId reduction, mlir::Type element);
  Pointer scratch(const gk::Size &count, mlir::Type element) {
    return function.scratch(count, element);
  }
  /// Says where input `number` is, or after those, a store. By default it is the function's buffer
  /// of that number.
  void bind(unsigned number, const Pointer &start) { buffers.insert_or_assign(number, start); }

  Int size(const gk::Size &size) { return function.size(size); }
  Int extent(llvm::ArrayRef<gk::Axis> axes) { return size(body.extentOf(axes)); }

  KernelFunction &function;
  VectorBuilder &b;
  const gk::Body &body;
  const gk::Schedule &schedule;
  const CodeOptions &options;
  /// Whether the loops go down all rows of a few columns before they take the next columns.
  bool goesDownStrips = false;
  /// Whether what is stored once for each result of a reduction may go past the cache too.
  bool streamsReducedResults = false;
  /// Whether the loop runs only for sizes that do not stream, and so need not test for them.
  bool neverStreams = false;
  /// Whether so many vectors are partial that a few plain stores beat a masked one that is not
  /// cheap.
  bool avoidsMaskedStores = false;

private:
  Pointer buffer(unsigned number, mlir::Type element);
  gk::Access accessAlong(const gk::Index &index, const gk::AxisList &axes) const;
  Int offsetAlong(const gk::Index &index, const Loop &loop);
  Int scalarOffset(const gk::Index &index, bool withVectorLoop);
  mlir::Value laneOffsets(const gk::Index &index);
  mlir::Value emitIndex(const gk::Node &node, const gk::IndexNode &op);
  mlir::Value emitLoad(const gk::Node &node, const gk::LoadNode &op);
  mlir::Value emitFunction(gk::NodeId id);
  void emitStore(unsigned number, mlir::Value stored);

  Place place;
  std::vector<Facts> facts;
  llvm::DenseMap<unsigned, Pointer> buffers;
};

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_EMIT_EMITTER_H
