#include "codegen/cuda/Rounds.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cuda/GlobalMemory.h"
#include "codegen/cuda/Teams.h"
#include "codegen/cuda/Tuning.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

/// What each sweep has to compute.
static SmallVector<SmallVector<NodeId>> rootsOfSweeps(const Body &body, const Schedule &loops) {
  SmallVector<SmallVector<NodeId>> roots(sweepCount(body, loops));
  roots.back() = body.valuesOf(body.storesOver(body.allAxes()));
  SmallVector<unsigned> before = sweepsBefore(body, loops);
  for (NodeId id : body.reductions())
    (loops.isCombinedLater(body.axesOfReduction(id)) ? roots.back() : roots[before[id] - 1])
        .push_back(body.nodes[id].operands.front());
  return roots;
}

SmallVector<int64_t> sweepsThatNeed(const Body &body, const Schedule &loops) {
  SmallVector<int64_t> counts(body.nodes.size());
  for (SmallVector<NodeId> &pending : rootsOfSweeps(body, loops))
    for (SmallVector<bool> isNeeded(body.nodes.size()); !pending.empty();) {
      NodeId id = pending.pop_back_val();
      if (std::exchange(isNeeded[id], true) || body.nodes[id].as<ReduceNode>())
        continue;
      ++counts[id];
      llvm::append_range(pending, body.nodes[id].operands);
    }
  return counts;
}

RepeatedLoads::RepeatedLoads(const Body &body, const Schedule &loops)
    : points(product(body.extents)) {
  for (auto [id, node, sweeps] : llvm::enumerate(body.nodes, sweepsThatNeed(body, loops)))
    if (node.as<LoadNode>() && node.operands.empty() && node.axes == body.allAxes() && sweeps > 1) {
      ids.push_back(id);
      bytes += byteWidth(node.type);
      laterBytes += byteWidth(node.type) * (sweeps - 1);
    }
}

Size RepeatedLoads::bytesToKeep(const Size &rounds, const Size &elements) const {
  Size all = rounds * elements * bytes;
  return all * (1 - exceeds(all, kLongestKeptShare * kSharedBytes));
}

Size RepeatedLoads::bytesReadAgain(const Size &rounds, const Size &elements, int64_t taken) const {
  Size kept = floorDiv(min(bytesToKeep(rounds, elements), kSharedBytes - taken), elements * bytes);
  return floorDiv(points * (rounds - kept), rounds) * laterBytes;
}

Rounds::Rounds(Emitter &e, const Size &count, const Size &steps, int64_t maxSteps, int64_t lanes,
               bool staysInRegisters)
    : sweeps(planSweeps<Sweep>(e, /*storesApart=*/false)), staysInRegisters(staysInRegisters), e(e),
      count(count), steps(steps), maxSteps(maxSteps), lanes(lanes), repeated(e.body, e.schedule) {}

/// Counts the values that one sweep computes for each element and a later one uses.
bool fitsRegisters(const Body &body, const Schedule &loops, int64_t elements) {
  AxisSet reduced = setOf(body.kind() == BodyKind::Columns ? loops.middle : loops.inner);
  if (body.kind() == BodyKind::Rows)
    reduced |= setOf(loops.middle);
  constexpr unsigned kNever = ~0U;
  SmallVector<unsigned> born(body.nodes.size(), kNever), lastUse(body.nodes.size());
  SmallVector<NodeId> computed;
  unsigned sweeps = 0;
  for (SmallVector<NodeId> &pending : rootsOfSweeps(body, loops)) {
    while (!pending.empty()) {
      NodeId id = pending.pop_back_val();
      lastUse[id] = sweeps;
      if (born[id] != kNever || !(body.nodes[id].axes & reduced))
        continue;
      born[id] = sweeps;
      computed.push_back(id);
      llvm::append_range(pending, body.nodes[id].operands);
    }
    ++sweeps;
  }
  int64_t peak = 0;
  for (unsigned sweep = 0; sweep < sweeps; ++sweep) {
    int64_t live = 0;
    for (NodeId id : computed)
      if (born[id] <= sweep && sweep < lastUse[id])
        live += llvm::divideCeil(byteWidth(body.nodes[id].type), 4);
    peak = std::max(peak, live);
  }
  return peak * elements <= kRowRegisters && costOf(body, computed) * elements <= kRowInstructions;
}

Values Rounds::runInRegisters(const Point &owner, const Sweep &sweep, Enter enter, Values carried,
                              Visit visit) {
  bool isFirst = &sweep == &sweeps.front();
  if (isFirst)
    kept.clear();
  for (int64_t step = 0; isFirst && step < steps.constant(); ++step)
    kept.push_back(enter(step, step + 1));
  for (Point &point : kept)
    for (auto [own, shared] : llvm::zip(point.values, owner.values))
      own = own ? own : shared;
  // What stays in registers anyway is asked for all at once.
  size_t batch = isFirst && sweeps.size() > 1 ? kept.size()
                                              : e.batchFor(kept[0], sweep.roots, lanes, maxSteps);
  for (size_t step = 0; step < kept.size(); ++step) {
    if (step % batch == 0)
      e.fetch(MutableArrayRef(kept).drop_front(step).take_front(batch), sweep.roots);
    carried = visit(kept[step], static_cast<int64_t>(step), carried);
    e.storeAt(kept[step], sweep.stores);
  }
  return carried;
}

/// A batch may go past the last step.
static Size slotsFor(const Size &steps, int64_t maxSteps) {
  return steps.isConstant() ? powerOfTwoAbove(steps, maxSteps) : maxSteps;
}

/// Each thread reads only what it has kept itself, so this needs no barrier. Shared memory is laid
/// out as [round, step, load, thread].
void Rounds::fetch(MutableArrayRef<Point> points, const Sweep &sweep, const Int &round,
                   const Int &firstStep) {
  Size slots = slotsFor(steps, maxSteps);
  int64_t stepBytes = kBlockThreads * lanes * repeated.bytes;
  Size wanted = repeated.bytesToKeep(count, slots * kBlockThreads * lanes);
  if (wanted == 0)
    return e.fetch(points, sweep.roots);

  SmallVector<NodeId> fresh, again;
  for (NodeId id : e.missing(points.front(), sweep.roots))
    if (llvm::is_contained(repeated.ids, id))
      (llvm::is_contained(seen, id) ? again : fresh).push_back(id);
  llvm::append_range(seen, fresh);
  Value memory = e.spareShared(wanted);
  Condition isKept = e.isBelow((round + 1) * e.size(slots) * stepBytes, e.spareSharedBytes() + 1);
  auto forEachSlot = [&](ArrayRef<NodeId> ids, auto use) {
    for (auto [number, point] : llvm::enumerate(points)) {
      Int start = (round * e.size(slots) + firstStep + static_cast<int64_t>(number)) * stepBytes;
      for (NodeId id : repeated.ids) {
        int64_t bytes = lanes * byteWidth(e.body.nodes[id].type);
        if (llvm::is_contained(ids, id))
          use(point, id, e.advance(memory, e.b.getI8Type(), start + e.id() * bytes),
              std::min(bytes, kVectorBytes));
        start = start + kBlockThreads * bytes;
      }
    }
  };

  if (!again.empty()) {
    auto readShared = [&] {
      Values values;
      forEachSlot(again, [&](Point &, NodeId id, Value address, int64_t alignment) {
        Type element = storageType(e.body.nodes[id].type);
        values.push_back(
            e.load(address, lanes > 1 ? VectorType::get(lanes, element) : element, alignment));
      });
      return values;
    };
    auto readGlobal = [&] {
      emitLoads(e, points, again);
      Values values;
      for (Point &point : points)
        for (NodeId id : again)
          values.push_back(e.splat(point, point.fetched.lookup(id)));
      return values;
    };
    Values values = e.branch(isKept, readShared, readGlobal);
    const Value *next = values.begin();
    for (Point &point : points)
      for (NodeId id : again)
        point.fetched[id] = *next++;
  }
  e.fetch(points, sweep.roots);
  if (!fresh.empty())
    e.when(isKept, [&] {
      forEachSlot(fresh, [&](Point &point, NodeId id, Value address, int64_t alignment) {
        e.store(address, e.splat(point, point.fetched.lookup(id)), alignment);
      });
    });
}

Values Rounds::run(const Point &owner, const Sweep &sweep, const Int &round, Enter enter,
                   ValueRange carried, Visit visit) {
  if (staysInRegisters)
    return runInRegisters(owner, sweep, enter, carried, visit);
  if (&sweep == &sweeps.front())
    seen.clear();
  int64_t batch = e.batchFor(owner, sweep.roots, lanes, maxSteps);
  if (steps.isConstant())
    batch = std::clamp<int64_t>(steps.constant(), 1, batch);
  Size batches = ceilDiv(steps, batch);
  int64_t reach = batches.isConstant() ? batches.constant() * batch : maxSteps;
  return e.repeat(e.size(batches), carried, [&](const Int &number, ValueRange before) {
    Int first = number * batch;
    SmallVector<Point, 0> points;
    for (int64_t step = 0; step < batch; ++step)
      points.push_back(enter(first + step, reach - (batch - 1 - step)));
    fetch(points, sweep, round, first);
    Values values = before;
    for (auto [step, point] : llvm::enumerate(points)) {
      values = visit(point, first + static_cast<int64_t>(step), values);
      e.storeAt(point, sweep.stores);
    }
    return values;
  });
}

} // namespace opweld::codegen::cuda
