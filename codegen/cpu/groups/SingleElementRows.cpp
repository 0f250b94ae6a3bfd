#include "codegen/cpu/groups/SingleElementRows.h"

#include "codegen/common/Accumulator.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/emit/VectorLoop.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

/// `body` where the extents of `axes` are 1, which takes them out of the strides and the counts.
static Body withUnitExtents(Body body, const AxisList &axes) {
  for (Axis axis : axes) {
    Size extent = std::exchange(body.extents[axis], 1);
    auto cancel = [&](Size &size) { size = size.exactDiv(extent).value_or(size); };
    auto cancelIn = [&](Index &index) {
      cancel(index.offset);
      for (Index::Term &term : index.axes)
        cancel(term.stride);
    };
    for (Node &node : body.nodes)
      if (auto *load = std::get_if<LoadNode>(&node.op))
        cancelIn(load->index);
      else if (auto *index = std::get_if<IndexNode>(&node.op))
        cancelIn(index->index);
    for (Store &store : body.stores)
      cancelIn(store.index);
  }
  return body;
}

Size emitSingleElementRows(Emitter &outside, const RowGroups &groups) {
  const AxisList &along = outside.schedule.inner;
  Stage stage{.body = withUnitExtents(outside.body, along),
              .schedule = {.outer = groups.leading, .inner = groups.rows}};
  Emitter e(outside.function, stage, outside.options);
  e.streamsReducedResults = true;
  auto stores = llvm::to_vector(llvm::seq<unsigned>(e.body.stores.size()));
  return forPieces(e, [&](const Int &piece) {
    e.enter(along, 0);
    forVectors(e, rangeOfPiece(e, piece), stores, [&] {
      prefetchAhead(e, kPrefetchDistanceBytes);
      for (NodeId id : e.body.reductions()) {
        const Node &node = e.body.nodes[id];
        Accumulator sum(e.b, node);
        Value term = sum.lift(e.vector(node.operands.front()));
        e.define(id, sum.finish(sum.combine(sum.emptyPartial(e.b.lanes), term)));
      }
      e.store(stores);
    });
  });
}

} // namespace opweld::codegen::cpu
